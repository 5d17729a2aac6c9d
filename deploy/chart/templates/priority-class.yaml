{{- if include "flink-admission.ownsPriorityClass" . -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "flink-admission.clusterMetadata" . | nindent 2 }}
# The highest value below the system-* classes, which GKE limits by quota.
value: 1000000000
description: For flink-admission's server, since Flink pods wait for it.
{{- end }}
