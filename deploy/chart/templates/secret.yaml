{{- if eq .Values.tls.mode "self-managed" -}}
# The server fills this with its certificates. With no data here, applying it again changes nothing.
apiVersion: v1
kind: Secret
metadata:
  {{- include "flink-admission.metadata" . | nindent 2 }}
type: Opaque
{{- end }}
