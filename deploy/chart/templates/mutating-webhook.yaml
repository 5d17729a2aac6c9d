apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "flink-admission.registrationMetadata" . | nindent 2 }}
webhooks:
  - name: resources.mutate.flink-admission
    {{- include "flink-admission.webhook" (list . "/mutate") | nindent 4 }}
    {{- include "flink-admission.resources" . | nindent 4 }}
  {{- if semverCompare "<1.20-0" .Capabilities.KubeVersion.Version }}

  # This API server refuses the nulls in the operator's status instead of pruning them.
  - name: status.mutate.flink-admission
    {{- include "flink-admission.webhook" (list . "/mutate") | nindent 4 }}
    failurePolicy: Ignore
    rules:
      - apiGroups: [flink.apache.org]
        apiVersions: ["*"]
        resources:
          - flinkdeployments/status
          - flinksessionjobs/status
          - flinkstatesnapshots/status
          - flinkbluegreendeployments/status
        operations: [UPDATE]
        scope: Namespaced
  {{- end }}

  # These pods cannot work without injection, so they wait for it. No pod matches two of the three selectors.
  - name: labelled-pods.mutate.flink-admission
    {{- include "flink-admission.pods" . | nindent 4 }}
    failurePolicy: Fail
    objectSelector:
      matchExpressions:
        - {key: flink-admission/inject, operator: In, values: ["true"]}

  - name: flink-pods.mutate.flink-admission
    {{- include "flink-admission.pods" . | nindent 4 }}
    failurePolicy: Ignore
    objectSelector:
      matchExpressions:
        - {key: flink-admission/inject, operator: NotIn, values: ["true", "false"]}
        - {key: type, operator: In, values: [flink-native-kubernetes, flink-standalone-kubernetes]}

  - name: operator-pods.mutate.flink-admission
    {{- include "flink-admission.pods" . | nindent 4 }}
    failurePolicy: Ignore
    objectSelector:
      matchExpressions:
        - {key: flink-admission/inject, operator: NotIn, values: ["true", "false"]}
        - {key: type, operator: NotIn, values: [flink-native-kubernetes, flink-standalone-kubernetes]}
        - {key: app.kubernetes.io/name, operator: In, values: [flink-kubernetes-operator]}
