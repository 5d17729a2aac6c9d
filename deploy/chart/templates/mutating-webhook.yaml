apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "flink-admission.name" . }}
  {{- include "flink-admission.webhookMetadata" . | nindent 2 }}
webhooks:
  {{- include "flink-admission.resourceWebhooks" (list . "mutate") | nindent 2 }}
  {{- if semverCompare "<1.20-0" .Capabilities.KubeVersion.Version }}

  # This API server refuses the nulls in the operator's status instead of pruning them.
  - name: status.mutate.flink-admission
    {{- include "flink-admission.webhook" (list . "mutate" (min 4 .Values.webhook.timeoutSeconds)) | nindent 4 }}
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
