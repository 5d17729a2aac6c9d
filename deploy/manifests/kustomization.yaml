# Generated from deploy/chart by deploy/generate. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - priority-class.yaml
  - rbac.yaml
  - config.yaml
  - secret.yaml
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - mutating-webhook.yaml
  - pod-webhook.yaml
  - validating-webhook.yaml
