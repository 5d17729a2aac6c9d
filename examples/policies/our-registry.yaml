# Flink's image must come from one registry. For sidecars and init containers, use a policy on Pods.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: flink-our-registry
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [flink.apache.org], apiVersions: ["*"], resources: [flinkdeployments], operations: [CREATE, UPDATE]}
  validations:
    # A job from before this policy can still be changed, suspended and deleted.
    - expression: >-
        object.spec.?image.orValue('').startsWith('registry.example.org/')
        || (oldObject != null && oldObject.spec.?image == object.spec.?image)
      message: "`spec.image` must come from registry.example.org."
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: flink-our-registry
spec:
  policyName: flink-our-registry
  validationActions: [Deny]
