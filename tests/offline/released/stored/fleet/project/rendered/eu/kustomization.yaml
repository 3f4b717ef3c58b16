# Rendered by opless. Edits here are overwritten.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- default/configmap_shop.yaml
- default/persistentvolumeclaim_data.yaml
- default/pod_shop.yaml
