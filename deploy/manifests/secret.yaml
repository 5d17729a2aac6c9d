# Generated from deploy/chart by deploy/generate. Do not edit.
# The server fills this with its certificates. With no data here, applying it again changes nothing.
apiVersion: v1
kind: Secret
metadata:
  namespace: "flink-operator"
  name: flink-admission
  labels:
    app.kubernetes.io/name: flink-admission
    app.kubernetes.io/instance: "flink-admission"
type: Opaque
