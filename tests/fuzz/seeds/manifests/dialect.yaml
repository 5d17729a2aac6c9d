kind: FlinkDeployment
apiVersion: flink.apache.org/v1beta1
metadata: {name: a, labels: {commit: 7e91234}}
base: &base {parallelism: 0}
spec: {job: {args: [-, s3:, "it\'s"], parallelism: 1, <<: *base}}
---#c
a: [!b, c]
---
a: "\