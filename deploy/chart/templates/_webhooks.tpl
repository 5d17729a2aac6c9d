{{- define "flink-admission.registrationMetadata" -}}
{{ include "flink-admission.clusterMetadata" . }}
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
What every webhook has. Takes (list $ PATH).
caBundle is left out unless the user gives it, so that applying this again never wipes it.
*/}}
{{- define "flink-admission.webhook" -}}
{{- $path := last . -}}
{{- with first . -}}
admissionReviewVersions: [v1, v1beta1]
sideEffects: None
timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
clientConfig:
  service:
    namespace: {{ .Release.Namespace | quote }}
    name: {{ include "flink-admission.name" . }}
    path: {{ $path }}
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

{{/* Which creates and updates of the operator's resources reach the server. */}}
{{- define "flink-admission.resources" -}}
failurePolicy: {{ .Values.webhook.failurePolicy }}
rules:
  - apiGroups: [flink.apache.org]
    apiVersions: ["*"]
    resources: [flinkdeployments, flinksessionjobs, flinkstatesnapshots, flinkbluegreendeployments]
    operations: [CREATE, UPDATE]
    scope: Namespaced
{{- if semverCompare ">=1.28-0" .Capabilities.KubeVersion.Version }}
# These updates are always admitted. Skipping them means that an outage never traps a finalizer.
matchConditions:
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
{{- end }}

{{/* What the webhooks for pods have. A second call covers containers that a later webhook adds. */}}
{{- define "flink-admission.pods" -}}
{{ include "flink-admission.webhook" (list . "/mutate") }}
reinvocationPolicy: IfNeeded
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    operations: [CREATE]
    scope: Namespaced
{{- end }}
