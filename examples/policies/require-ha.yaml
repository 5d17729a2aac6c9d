# In namespaces labelled tier=production, a FlinkDeployment must turn on high availability itself.
# A policy cannot see the operator's defaults, or options that are written as nested maps.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: flink-require-ha
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [flink.apache.org], apiVersions: ["*"], resources: [flinkdeployments], operations: [CREATE, UPDATE]}
  variables:
    - name: type
      expression: >-
        object.spec.?flinkConfiguration[?'high-availability.type']
        .or(object.spec.?flinkConfiguration[?'high-availability']).orValue('none')
    - name: oldType
      expression: >-
        oldObject.spec.?flinkConfiguration[?'high-availability.type']
        .or(oldObject.spec.?flinkConfiguration[?'high-availability']).orValue('none')
  validations:
    # A job from before this policy can still be changed, suspended and deleted.
    - expression: string(variables.type).lowerAscii() != 'none' || (oldObject != null && variables.oldType == variables.type)
      message: "Production jobs need high availability. Set `high-availability.type: kubernetes`."
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: flink-require-ha
spec:
  policyName: flink-require-ha
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {tier: production}
