{{/* A webhook configuration's metadata, less its name. */}}
{{- define "flink-admission.webhookMetadata" -}}
labels:
  {{- include "flink-admission.selector" . | nindent 2 }}
annotations:
  # AKS would otherwise rewrite namespaceSelector, and each server-side apply would then conflict with it.
  admissions.enforcer/disabled: "true"
{{- if eq .Values.tls.mode "cert-manager" }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "flink-admission.name" . }}
{{- else if eq .Values.tls.mode "openshift" }}
  service.beta.openshift.io/inject-cabundle: "true"
{{- end }}
{{- end }}

{{/*
What every webhook has. Takes (list $ ROUTE TIMEOUT).
What the server writes is left out, so that applying this again never wipes it: caBundle, and the secret path.
*/}}
{{- define "flink-admission.webhook" -}}
{{- $route := index . 1 -}}
{{- $timeout := index . 2 -}}
{{- with first . -}}
admissionReviewVersions: [v1, v1beta1]
sideEffects: None
timeoutSeconds: {{ $timeout }}
clientConfig:
  service:
    namespace: {{ .Release.Namespace | quote }}
    name: {{ include "flink-admission.name" . }}
    {{- if not (and (eq .Values.tls.mode "self-managed") (dig "secretPath" true .Values.webhook)) }}
    path: /{{ $route }}
    {{- end }}
    port: 443
  {{- if eq .Values.tls.mode "secret" }}
  caBundle: {{ required "tls.mode is secret, so set tls.caBundle to the CA that signed the certificate" .Values.tls.caBundle | b64enc }}
  {{- end }}
{{- if or .Values.webhook.excludeNamespaces .Values.webhook.namespaceExpressions }}
namespaceSelector:
  matchExpressions:
    {{- with .Values.webhook.excludeNamespaces }}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }}}
    {{- end }}
    {{- with .Values.webhook.namespaceExpressions }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end -}}
{{- end }}

{{/*
The webhooks for the operator's resources. Takes (list $ ROUTE). A request matches at most one of them.

In an upgrade the operator stops a job, and only then creates a snapshot or the next deployment. So those requests pass
when no replica answers. The operator's client gives up after 10 s, so two calls that hang must take less than that.
*/}}
{{- define "flink-admission.resourceWebhooks" -}}
{{- $root := first . -}}
{{- $route := last . -}}
{{- $settings := $root.Values.webhook -}}
{{- $brief := min 4 $settings.timeoutSeconds -}}
{{- $jobs := list "flinkdeployments" "flinksessionjobs" "flinkbluegreendeployments" -}}
{{- $hasConditions := semverCompare ">=1.28-0" $root.Capabilities.KubeVersion.Version -}}
{{- $isOperator := include "flink-admission.isOperator" $root -}}
- name: resources.{{ $route }}.flink-admission
  {{- include "flink-admission.webhook" (list $root $route $settings.timeoutSeconds) | nindent 2 }}
  {{- include "flink-admission.rules" $jobs | nindent 2 }}
  failurePolicy: {{ $settings.failurePolicy }}
  {{- if $hasConditions }}
  matchConditions:
    - name: not-from-the-operator
      expression: {{ printf "!(%s)" $isOperator | toJson }}
    {{- include "flink-admission.changesSomething" $root | nindent 4 }}
  {{- else }}
  objectSelector:
    matchExpressions:
      - {key: flink/blue-green-deployment-type, operator: DoesNotExist}
  {{- end }}
{{- if not $hasConditions }}

# This API server cannot select by user. Besides snapshots, the operator creates only these.
- name: blue-green-children.{{ $route }}.flink-admission
  {{- include "flink-admission.webhook" (list $root $route $brief) | nindent 2 }}
  {{- include "flink-admission.rules" $jobs | nindent 2 }}
  failurePolicy: Ignore
  objectSelector:
    matchExpressions:
      - {key: flink/blue-green-deployment-type, operator: Exists}
{{- else if eq $route "mutate" }}

# The operator's requests are never denied, so they are only mutated.
- name: operator.mutate.flink-admission
  {{- include "flink-admission.webhook" (list $root $route $brief) | nindent 2 }}
  {{- include "flink-admission.rules" $jobs | nindent 2 }}
  failurePolicy: Ignore
  matchConditions:
    - name: from-the-operator
      expression: {{ toJson $isOperator }}
    {{- include "flink-admission.changesSomething" $root | nindent 4 }}
{{- end }}

- name: snapshots.{{ $route }}.flink-admission
  {{- include "flink-admission.webhook" (list $root $route $brief) | nindent 2 }}
  {{- include "flink-admission.rules" (list "flinkstatesnapshots") | nindent 2 }}
  failurePolicy: Ignore
  {{- if $hasConditions }}
  matchConditions:
    {{- include "flink-admission.changesSomething" $root | nindent 4 }}
  {{- end }}
{{- if eq $route "validate" }}

# A deletion only gets a warning, so it passes when no replica answers at once.
- name: deletions.validate.flink-admission
  {{- include "flink-admission.webhook" (list $root $route 1) | nindent 2 }}
  rules:
    - apiGroups: [flink.apache.org]
      apiVersions: ["*"]
      resources: [{{ join ", " $jobs }}]
      operations: [DELETE]
      scope: Namespaced
  failurePolicy: Ignore
  {{- if $hasConditions }}
  matchConditions:
    - name: not-from-the-operator
      expression: {{ printf "!(%s)" $isOperator | toJson }}
    - name: keeps-state
      expression: >-
        request.kind.kind == 'FlinkBlueGreenDeployment' ||
        (has(oldObject.spec) && has(oldObject.spec.job) && has(oldObject.spec.job.upgradeMode) &&
        oldObject.spec.job.upgradeMode != 'stateless')
  {{- end }}
{{- end }}
{{- end }}

{{/* The creates and updates of a list of the operator's resources. */}}
{{- define "flink-admission.rules" -}}
rules:
  - apiGroups: [flink.apache.org]
    apiVersions: ["*"]
    resources: [{{ join ", " . }}]
    operations: [CREATE, UPDATE]
    scope: Namespaced
{{- end }}

{{/* Conditions that skip the updates which are always admitted, so that an outage never traps a finalizer. */}}
{{- define "flink-admission.changesSomething" -}}
- name: not-being-deleted
  expression: request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp)
- name: changes-the-spec-or-our-keys
  expression: |-
    request.operation != 'UPDATE' ||
    has(object.spec) != has(oldObject.spec) ||
    (has(object.spec) && object.spec != oldObject.spec) ||
    ['annotations', 'labels'].exists(field,
      [object.metadata, oldObject.metadata].exists(one,
        field in one && one[field].exists(key,
          (key.startsWith('flink-admission/') ||
            (field == 'labels' && key in ['flink.apache.org/canary', 'target.session'])) &&
          ![object.metadata, oldObject.metadata].all(other,
            field in other && key in other[field] && other[field][key] == one[field][key]))))
{{- end }}

{{/* What the webhooks for pods have. A second call covers containers that a later webhook adds. */}}
{{- define "flink-admission.pods" -}}
{{ include "flink-admission.webhook" (list . "mutate" .Values.webhook.timeoutSeconds) }}
reinvocationPolicy: IfNeeded
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    operations: [CREATE]
    scope: Namespaced
{{- end }}
