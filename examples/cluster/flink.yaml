# A restricted namespace in which all is well, except for the account `etl`.
apiVersion: v1
kind: Namespace
metadata:
  name: flink
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: flink, name: flink}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: flink, name: flink}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flink-job}
subjects: [{kind: ServiceAccount, namespace: flink, name: flink}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: flink, name: etl}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: flink, name: etl}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, delete]
  - apiGroups: [apps]
    resources: [deployments, deployments/finalizers]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: flink, name: etl}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: etl}
subjects: [{kind: ServiceAccount, namespace: flink, name: etl}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: flink, name: flink-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flink-operator}
subjects: [{kind: ServiceAccount, namespace: flink-operator, name: flink-operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: flink, name: finalizers}
rules:
  - apiGroups: [flink.apache.org]
    resources: [flinkdeployments/finalizers]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: flink, name: finalizers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: finalizers}
subjects: [{kind: ServiceAccount, namespace: flink-operator, name: flink-operator}]
