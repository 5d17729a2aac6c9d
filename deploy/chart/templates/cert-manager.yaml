{{- if eq .Values.tls.mode "cert-manager" -}}
{{- $name := include "flink-admission.name" . -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "flink-admission.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "flink-admission.secret" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef:
    {{- .Values.tls.issuerRef | default (dict "name" $name) | toYaml | nindent 4 }}
{{- if not .Values.tls.issuerRef }}
---
# A self-signed serving certificate would lose trust at each renewal, until the kubelet refreshed the volume.
# So a CA signs it, and that CA keeps its key.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "flink-admission.metadata" . | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ $name }}-ca
  labels:
    {{- include "flink-admission.selector" . | nindent 4 }}
spec:
  isCA: true
  commonName: flink-admission CA
  secretName: {{ $name }}-ca
  duration: 87600h0m0s
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ $name }}-self-signed
  labels:
    {{- include "flink-admission.selector" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
