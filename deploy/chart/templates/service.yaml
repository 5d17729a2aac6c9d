apiVersion: v1
kind: Service
metadata:
  {{- include "flink-admission.metadata" . | nindent 2 }}
  {{- if eq .Values.tls.mode "openshift" }}
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: {{ include "flink-admission.secret" . }}
  {{- end }}
spec:
  selector:
    {{- include "flink-admission.selector" . | nindent 4 }}
  ports:
    - {name: https, protocol: TCP, port: 443, targetPort: https}
    - {name: metrics, protocol: TCP, port: 8080, targetPort: metrics}
