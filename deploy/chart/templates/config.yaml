{{- $config := deepCopy (.Values.config | default dict) -}}

{{- if not (hasKey $config "operators") -}}
  {{- $operator := dict "namespace" .Release.Namespace "serviceAccount" "flink-operator" "configDir" "/etc/flink-operator" -}}
  {{- $_ := set $config "operators" (list $operator) -}}
{{- end -}}

{{- $injection := dict "image" (include "flink-admission.image" .) "imagePullPolicy" .Values.image.pullPolicy -}}
{{- with .Values.image.pullSecrets -}}
  {{- $_ := set $injection "imagePullSecrets" . -}}
{{- end -}}
{{- $_ := set $config "injection" (mergeOverwrite $injection ($config.injection | default dict)) -}}

{{- /* Helm reads a bare `off` as false. */ -}}
{{- range $rule, $level := $config.rules -}}
  {{- if eq (toString $level) "false" -}}
    {{- $_ := set $config.rules $rule "off" -}}
  {{- end -}}
{{- end -}}

apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "flink-admission.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml $config | nindent 4 }}
