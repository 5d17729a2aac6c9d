{{/* The name of nearly every object. It has to be a valid Service name. */}}
{{- define "flink-admission.name" -}}
{{- $name := ternary .Release.Name (printf "%s-flink-admission" .Release.Name) (contains "flink-admission" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* The API server calls webhook configurations in the order of their names, and pods are to reach us last. */}}
{{- define "flink-admission.podWebhooks" -}}
zzzz-{{ include "flink-admission.name" . }}
{{- end }}

{{- define "flink-admission.selector" -}}
app.kubernetes.io/name: flink-admission
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "flink-admission.clusterMetadata" -}}
name: {{ include "flink-admission.name" . }}
labels:
  {{- include "flink-admission.selector" . | nindent 2 }}
{{- end }}

{{- define "flink-admission.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "flink-admission.clusterMetadata" . }}
{{- end }}

{{- define "flink-admission.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* Each mode has a Secret of its own, since none can take over what another one wrote. */}}
{{- define "flink-admission.secret" -}}
{{- if eq .Values.tls.mode "self-managed" -}}
{{ include "flink-admission.name" . }}
{{- else if eq .Values.tls.mode "secret" -}}
{{ required "tls.mode is secret, so set tls.secretName to the Secret that holds the certificate" .Values.tls.secretName }}
{{- else -}}
{{ include "flink-admission.name" . }}-{{ .Values.tls.mode }}
{{- end -}}
{{- end }}

{{/* Empty for no. With --reuse-values, createPriorityClass may be absent, which counts as true. */}}
{{- define "flink-admission.ownsPriorityClass" -}}
{{- if and (not .Values.priorityClassName) (ne (toString .Values.createPriorityClass) "false") }}true{{ end -}}
{{- end }}
