# Generated from deploy/chart by deploy/generate. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: flink-admission
  labels:
    app.kubernetes.io/name: flink-admission
    app.kubernetes.io/instance: "flink-admission"
  annotations:
    # AKS would otherwise rewrite namespaceSelector, and each server-side apply would then conflict with it.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: resources.validate.flink-admission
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
    rules:
      - apiGroups: [flink.apache.org]
        apiVersions: ["*"]
        resources: [flinkdeployments, flinksessionjobs, flinkbluegreendeployments]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    failurePolicy: Fail
    matchConditions:
      - name: not-from-the-operator
        expression: "!(request.userInfo.username in [\"system:serviceaccount:flink-operator:flink-operator\"])"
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
  - name: snapshots.validate.flink-admission
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    timeoutSeconds: 4
    clientConfig:
      service:
        namespace: "flink-operator"
        name: flink-admission
        port: 443
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system"]}
    rules:
      - apiGroups: [flink.apache.org]
        apiVersions: ["*"]
        resources: [flinkstatesnapshots]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    failurePolicy: Ignore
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
  # A deletion only gets a warning, so it passes when no replica answers at once.
  - name: deletions.validate.flink-admission
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: None
    timeoutSeconds: 1
    clientConfig:
      service:
        namespace: "flink-operator"
        name: flink-admission
        port: 443
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system"]}
    rules:
      - apiGroups: [flink.apache.org]
        apiVersions: ["*"]
        resources: [flinkdeployments, flinksessionjobs, flinkbluegreendeployments]
        operations: [DELETE]
        scope: Namespaced
    failurePolicy: Ignore
    matchConditions:
      - name: not-from-the-operator
        expression: "!(request.userInfo.username in [\"system:serviceaccount:flink-operator:flink-operator\"])"
      - name: keeps-state
        expression: >-
          request.kind.kind == 'FlinkBlueGreenDeployment' ||
          (has(oldObject.spec) && has(oldObject.spec.job) && has(oldObject.spec.job.upgradeMode) &&
          oldObject.spec.job.upgradeMode != 'stateless')
