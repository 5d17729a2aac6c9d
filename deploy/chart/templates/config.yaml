{{- $config := deepCopy (.Values.config | default dict) -}}
{{- $_ := set $config "operators" (include "flink-admission.operators" . | fromJsonArray) -}}

{{- $injection := dict "image" (include "flink-admission.image" .) "imagePullPolicy" .Values.image.pullPolicy -}}
{{- with .Values.image.pullSecrets -}}
  {{- $_ := set $injection "imagePullSecrets" . -}}
{{- end -}}
{{- $_ := set $config "injection" (mergeOverwrite $injection ($config.injection | default dict)) -}}

{{- /* The audit covers the namespaces that the webhooks do. The server leaves out kube-system by itself. */ -}}
{{- $audit := $config.audit | default dict -}}
{{- $expressions := .Values.webhook.namespaceExpressions | default list -}}
{{- with without (.Values.webhook.excludeNamespaces | default list) "kube-system" -}}
  {{- $expressions = prepend $expressions (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" .) -}}
{{- end -}}
{{- if and $expressions (not (hasKey $audit "namespaceSelector")) -}}
  {{- $_ := set $config "audit" (set $audit "namespaceSelector" (dict "matchExpressions" $expressions)) -}}
{{- end -}}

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
