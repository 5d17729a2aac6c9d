# The cluster that `check` judges the manifests against.
apiVersion: v1
kind: ServiceAccount
metadata: {name: flink, namespace: flink}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: flink, namespace: flink}
rules:
  - {apiGroups: [""], resources: [pods, configmaps], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [apps], resources: [deployments, deployments/finalizers], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: flink, namespace: flink}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flink}
subjects: [{kind: ServiceAccount, name: flink}]
