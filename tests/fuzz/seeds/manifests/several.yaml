---
apiVersion: flink.apache.org/v1beta1
kind: FlinkSessionJob
metadata: {name: j}
spec: {deploymentName: a, job: {jarURI: "https://10.0.0.1/a.jar", args: [a]}}
---
kind: RoleList
apiVersion: rbac.authorization.k8s.io/v1
items: [{metadata: {name: r}, rules: [{verbs: [get]}]}]
