apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: $name
  namespace: flink
  labels:
    app.kubernetes.io/part-of: orders
  annotations:
    flink-admission/plugins: s3-fs-presto
spec:
  image: flink:1.20
  flinkVersion: v1_20
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "2"
    state.backend.type: rocksdb
    execution.checkpointing.interval: 60s
    execution.checkpointing.dir: s3://state/$name/checkpoints
    execution.checkpointing.savepoint-dir: s3://state/$name/savepoints
    high-availability.type: kubernetes
    high-availability.storageDir: s3://state/$name/ha
  serviceAccount: flink
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          env:
            - name: AWS_REGION
              value: eu-west-1
          volumeMounts:
            - name: logs
              mountPath: /opt/flink/log
        - name: log-shipper
          image: fluent/fluent-bit:3.2
          volumeMounts:
            - name: logs
              mountPath: /logs
      volumes:
        - name: logs
          emptyDir: {}
  jobManager:
    resource:
      memory: 2048m
      cpu: 1
  taskManager:
    resource:
      memory: 4096m
      cpu: 2
  job:
    jarURI: local:///opt/flink/usrlib/job.jar
    args: [--topic, orders]
    parallelism: 4
    upgradeMode: last-state
