# What a job and an operator need in a namespace, owner references aside.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: flink-job}
rules:
  - apiGroups: [""]
    resources: [pods, configmaps]
    verbs: ["*"]
  - apiGroups: [apps]
    resources: [deployments, deployments/finalizers]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: flink-operator}
rules:
  - apiGroups: [""]
    resources: [pods, services, configmaps, events]
    verbs: ["*"]
  - apiGroups: [apps]
    resources: [deployments, deployments/finalizers, deployments/scale]
    verbs: ["*"]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: ["*"]
  - apiGroups: [flink.apache.org]
    resources: [flinkdeployments, flinkdeployments/status, flinksessionjobs, flinksessionjobs/status,
      flinkbluegreendeployments, flinkstatesnapshots]
    verbs: ["*"]
