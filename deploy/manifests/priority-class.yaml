# Generated from deploy/chart by deploy/generate. Do not edit.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: flink-admission
  labels:
    app.kubernetes.io/name: flink-admission
    app.kubernetes.io/instance: "flink-admission"
# The highest value below the system-* classes, which GKE limits by quota.
value: 1000000000
description: For flink-admission's server, since Flink pods wait for it.
