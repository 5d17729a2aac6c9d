# One plugin from the image's opt/, and one from Maven Central.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: payments
  namespace: flink
  annotations:
    flink-admission/plugins: s3-fs-presto, gs-fs-hadoop@1.20.3
spec:
  image: flink:1.20
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    state.checkpoints.dir: s3://payments/checkpoints
  jobManager:
    resource: {cpu: 1, memory: 2048m}
  taskManager:
    resource:
      cpu: 1
      memory: 2048m
  job:
    jarURI: local:///opt/flink/examples/streaming/StateMachineExample.jar
    parallelism: 2
