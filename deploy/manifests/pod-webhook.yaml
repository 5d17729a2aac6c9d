# Generated from deploy/chart by deploy/generate. Do not edit.
# This is called after other webhooks, so that a pod keeps the user and whatever else they give it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: zzzz-flink-admission
  labels:
    app.kubernetes.io/name: flink-admission
    app.kubernetes.io/instance: "flink-admission"
  annotations:
    # AKS would otherwise rewrite namespaceSelector, and each server-side apply would then conflict with it.
    admissions.enforcer/disabled: "true"
webhooks:
  # These pods cannot work without injection, so they wait for it. No pod matches two of the three selectors.
  - name: labelled-pods.mutate.flink-admission
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: "flink-operator"
        name: flink-admission
        port: 443
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system"]}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    failurePolicy: Fail
    objectSelector:
      matchExpressions:
        - {key: flink-admission/inject, operator: In, values: ["true"]}
  - name: flink-pods.mutate.flink-admission
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: "flink-operator"
        name: flink-admission
        port: 443
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system"]}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    failurePolicy: Ignore
    objectSelector:
      matchExpressions:
        - {key: flink-admission/inject, operator: NotIn, values: ["true", "false"]}
        - {key: type, operator: In, values: [flink-native-kubernetes, flink-standalone-kubernetes]}
  - name: operator-pods.mutate.flink-admission
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: "flink-operator"
        name: flink-admission
        port: 443
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system"]}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    failurePolicy: Ignore
    objectSelector:
      matchExpressions:
        - {key: flink-admission/inject, operator: NotIn, values: ["true", "false"]}
        - {key: type, operator: NotIn, values: [flink-native-kubernetes, flink-standalone-kubernetes]}
        - {key: app.kubernetes.io/name, operator: In, values: [flink-kubernetes-operator]}
