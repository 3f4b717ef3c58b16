# Rendered by opless. Edits here are overwritten.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- retail/networkpolicy_shop.yaml
- retail/configmap_banner.yaml
- retail/service_shop.yaml
- retail/deployment_shop.yaml
