# Generated from deploy/chart by deploy/generate. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "flink-operator"
  name: flink-admission
  labels:
    app.kubernetes.io/name: flink-admission
    app.kubernetes.io/instance: "flink-admission"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: flink-admission
      app.kubernetes.io/instance: "flink-admission"
