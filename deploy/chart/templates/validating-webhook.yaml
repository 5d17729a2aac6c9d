apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "flink-admission.name" . }}
  {{- include "flink-admission.webhookMetadata" . | nindent 2 }}
webhooks:
  {{- include "flink-admission.resourceWebhooks" (list . "validate") | nindent 2 }}
