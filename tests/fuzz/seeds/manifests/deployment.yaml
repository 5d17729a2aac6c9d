apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: a
  annotations: {flink-admission/plugins: "vault s3", flink-admission/harden: "true", flink-admission/ignore: pod/image}
spec:
  image: flink:1.18-java17
  flinkVersion: v1_18
  serviceAccount: flink
  ingress: {template: "{{name}}.test:80/x"}
  flinkConfiguration:
    high-availability: {type: kubernetes, storageDir: "file:///data/ha"}
    io.tmp.dirs: /scratch
    job.autoscaler.enabled: true
    job.autoscaler.utilization.target: 0.5
    job.autoscaler.excluded.periods: "9:30-10:30"
    taskmanager.memory.managed.fraction: 0.4
    kubernetes.operator.pod-template.merge-arrays-by-name: "true"
  podTemplate: &pod
    spec:
      containers:
        - name: flink-main-container
          args: [a]
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, hostPath: {path: /x}}]
  jobManager: {resource: {memory: 1g, ephemeralStorage: 1Gi}, podTemplate: *pod}
  taskManager:
    resource: {memory: 768m, cpu: 1}
    podTemplate: {spec: {containers: [{name: side, image: b, env: [null]}]}}
  job: {jarURI: "s3://b/a.jar", parallelism: 1, upgradeMode: last-state, state: running}
