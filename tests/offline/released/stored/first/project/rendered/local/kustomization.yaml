# Rendered by opless. Edits here are overwritten.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- "_cluster/namespace_retail.yaml"
- retail/networkpolicy_shop.yaml
- retail/service_shop.yaml
- retail/deployment_shop.yaml
