# A namespace whose operator may neither use Leases nor update finalizers.
apiVersion: v1
kind: Namespace
metadata:
  name: legacy
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: legacy, name: flink}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: legacy, name: flink}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flink-job}
subjects: [{kind: ServiceAccount, namespace: legacy, name: flink}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: old-operator, name: flink-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: legacy, name: flink-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flink-operator}
subjects: [{kind: ServiceAccount, namespace: old-operator, name: flink-operator}]
