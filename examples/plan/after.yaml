# Two new images. The line with the `upgradeMode` of orders was lost in a merge.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: orders
  namespace: flink
spec:
  image: registry.example.org/orders:2
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    execution.checkpointing.dir: s3://state/orders/checkpoints
    execution.checkpointing.savepoint-dir: s3://state/orders/savepoints
  jobManager:
    resource: {cpu: 1, memory: 2048m}
  taskManager:
    resource: {cpu: 1, memory: 2048m}
  job:
    jarURI: local:///opt/flink/usrlib/orders.jar
    parallelism: 2
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: payments
  namespace: flink
spec:
  image: registry.example.org/payments:2
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    execution.checkpointing.dir: s3://state/payments/checkpoints
    execution.checkpointing.savepoint-dir: s3://state/payments/savepoints
  jobManager:
    resource: {cpu: 1, memory: 2048m}
  taskManager:
    resource: {cpu: 1, memory: 2048m}
  job:
    jarURI: local:///opt/flink/usrlib/payments.jar
    parallelism: 2
    upgradeMode: savepoint
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: clicks
  namespace: flink
spec:
  image: registry.example.org/clicks:1
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    execution.checkpointing.dir: s3://state/clicks/checkpoints
    execution.checkpointing.savepoint-dir: s3://state/clicks/savepoints
  jobManager:
    resource: {cpu: 1, memory: 2048m}
  taskManager:
    resource: {cpu: 1, memory: 2048m}
  job:
    jarURI: local:///opt/flink/usrlib/clicks.jar
    parallelism: 2
    upgradeMode: savepoint
