# Generated from deploy/chart by deploy/generate. Do not edit.
apiVersion: v1
kind: Service
metadata:
  namespace: "flink-operator"
  name: flink-admission
  labels:
    app.kubernetes.io/name: flink-admission
    app.kubernetes.io/instance: "flink-admission"
spec:
  selector:
    app.kubernetes.io/name: flink-admission
    app.kubernetes.io/instance: "flink-admission"
  ports:
    - {name: https, protocol: TCP, port: 443, targetPort: https}
    - {name: metrics, protocol: TCP, port: 8080, targetPort: metrics}
