# In examples/cluster, this account may not create pods. The TaskManager's memory is too small anywhere.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: orders
  namespace: flink
spec:
  image: flink:1.20
  flinkVersion: v1_20
  serviceAccount: etl
  jobManager:
    resource: {cpu: 1, memory: 2048m}
  taskManager:
    resource:
      cpu: 1
      memory: 768m
  job:
    jarURI: local:///opt/flink/examples/streaming/StateMachineExample.jar
    parallelism: 2
