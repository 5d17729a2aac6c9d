# Flink does not log every refusal, so the sweep reads them from the API server.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    userGroups: ["system:serviceaccounts:flink-operator"]
  - level: Metadata
    userGroups: ["system:serviceaccounts"]
  # The JobManager's pod is created by a controller.
  - level: Metadata
    verbs: [create]
    resources: [{resources: [pods]}]
