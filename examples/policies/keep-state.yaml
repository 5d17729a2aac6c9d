# In namespaces labelled tier=production, a job must keep its state through an upgrade.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: flink-keep-state
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [flink.apache.org]
        apiVersions: ["*"]
        resources: [flinkdeployments, flinksessionjobs]
        operations: [CREATE, UPDATE]
  matchConditions:
    - {name: has-a-job, expression: has(object.spec.job)}
  validations:
    # A job from before this policy can still be changed, suspended and deleted.
    - expression: >-
        object.spec.job.?upgradeMode.orValue('stateless') != 'stateless'
        || (oldObject != null && oldObject.spec.?job.?upgradeMode.orValue('stateless') == 'stateless')
      message: Production jobs must keep their state. Set `job.upgradeMode` to `savepoint` or `last-state`.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: flink-keep-state
spec:
  policyName: flink-keep-state
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {tier: production}
