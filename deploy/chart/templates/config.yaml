{{- $config := deepCopy (.Values.config | default dict) -}}

{{- if not (hasKey $config "operators") -}}
  {{- $_ := set $config "operators" (list dict) -}}
{{- end -}}

{{- /*
Helm replaces a list whole, so the defaults are merged here, into the entry for the operator in the release's namespace.
That is the only entry that names no other namespace, or of several, the first with the stock ServiceAccount.
*/ -}}
{{- $configDir := "/etc/flink-operator" -}}
{{- $local := list -}}
{{- $stock := list -}}
{{- $isDirTaken := false -}}
{{- range $config.operators -}}
  {{- if eq (.namespace | default $.Release.Namespace | toString) $.Release.Namespace -}}
    {{- $local = append $local . -}}
    {{- if eq (.serviceAccount | default "flink-operator" | toString) "flink-operator" -}}
      {{- $stock = append $stock . -}}
    {{- end -}}
  {{- end -}}
  {{- if contains (toJson $configDir) (toJson .configDir) -}}
    {{- $isDirTaken = true -}}
  {{- end -}}
{{- end -}}
{{- range $index, $operator := ternary $local $stock (eq (len $local) 1) -}}
  {{- if eq $index 0 -}}
    {{- $_ := set $operator "namespace" $.Release.Namespace -}}
    {{- $_ := set $operator "serviceAccount" ($operator.serviceAccount | default "flink-operator") -}}
    {{- if not (or $isDirTaken (hasKey $operator "configDir") (hasKey $operator "defaults")) -}}
      {{- $_ := set $operator "configDir" $configDir -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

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
