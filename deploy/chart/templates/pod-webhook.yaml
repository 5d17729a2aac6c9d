# This is called after other webhooks, so that a pod keeps the user and whatever else they give it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "flink-admission.podWebhooks" . }}
  {{- include "flink-admission.webhookMetadata" . | nindent 2 }}
webhooks:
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
