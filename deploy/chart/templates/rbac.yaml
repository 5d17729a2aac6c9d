{{- $name := include "flink-admission.name" . -}}
{{- $selfManaged := eq .Values.tls.mode "self-managed" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "flink-admission.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flink-admission.clusterMetadata" . | nindent 2 }}
rules:
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get]
  - apiGroups: [flink.apache.org]
    resources: [flinkdeployments, flinksessionjobs]
    verbs: [get]
  {{- if dig "quotasAndClasses" true (.Values.rbac | default dict) }}
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  {{- end }}
  {{- if $selfManaged }}
  # To keep caBundle right.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "flink-admission.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $name }}}
{{- if $selfManaged }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flink-admission.metadata" . | nindent 2 }}
rules:
  # A deleted Secret is created again by server-side apply, for which `create` can be limited to a name.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "flink-admission.secret" . }}]
    verbs: [get, update, patch, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "flink-admission.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $name }}}
{{- end }}
