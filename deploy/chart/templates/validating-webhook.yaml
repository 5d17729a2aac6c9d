apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "flink-admission.registrationMetadata" . | nindent 2 }}
webhooks:
  - name: resources.validate.flink-admission
    {{- include "flink-admission.webhook" (list . "/validate") | nindent 4 }}
    {{- include "flink-admission.resources" . | nindent 4 }}
