# The operator of namespace `flink`.
apiVersion: v1
kind: Namespace
metadata:
  name: flink-operator
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: flink-operator, name: flink-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: flink-operator, name: flink-operator}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: ["*"]
  - apiGroups: [flink.apache.org]
    resources: [flinkstatesnapshots]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: flink-operator, name: flink-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flink-operator}
subjects: [{kind: ServiceAccount, namespace: flink-operator, name: flink-operator}]
