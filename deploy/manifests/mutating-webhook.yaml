# Generated from deploy/chart by deploy/generate. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: flink-admission
  labels:
    app.kubernetes.io/name: flink-admission
    app.kubernetes.io/instance: "flink-admission"
  annotations:
    # AKS would otherwise rewrite namespaceSelector, and each server-side apply would then conflict with it.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: resources.mutate.flink-admission
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: "flink-operator"
        name: flink-admission
        path: /mutate
        port: 443
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system"]}
    failurePolicy: Fail
    rules:
      - apiGroups: [flink.apache.org]
        apiVersions: ["*"]
        resources: [flinkdeployments, flinksessionjobs, flinkstatesnapshots, flinkbluegreendeployments]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    # These updates are always admitted. Skipping them means that an outage never traps a finalizer.
    matchConditions:
      - name: not-being-deleted
        expression: request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp)
      - name: changes-the-spec-or-our-keys
        expression: |-
          request.operation != 'UPDATE' ||
          has(object.spec) != has(oldObject.spec) ||
          (has(object.spec) && object.spec != oldObject.spec) ||
          ['annotations', 'labels'].exists(field,
            [object.metadata, oldObject.metadata].exists(one,
              field in one && one[field].exists(key,
                (key.startsWith('flink-admission/') ||
                  (field == 'labels' && key in ['flink.apache.org/canary', 'target.session'])) &&
                ![object.metadata, oldObject.metadata].all(other,
                  field in other && key in other[field] && other[field][key] == one[field][key]))))
  # These pods cannot work without injection, so they wait for it. No pod matches two of the three selectors.
  - name: labelled-pods.mutate.flink-admission
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    timeoutSeconds: 10
    clientConfig:
      service:
        namespace: "flink-operator"
        name: flink-admission
        path: /mutate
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
        path: /mutate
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
        path: /mutate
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
