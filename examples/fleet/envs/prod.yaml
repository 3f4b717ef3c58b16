apiVersion: opless.dev/v1
kind: Project
values:
  app:
    domain: example.com
    replicas: {min: 3, max: 20}
# Promoted from staging with `opless pin --from`.
images:
  registry.example.com/cart: "2.0.0"
  registry.example.com/payments: "3.2.0"
  registry.example.com/shop: "1.4.0"
patches:
  - target: {kind: App, name: shop}
    patch:
      spec: {resources: {cpu: 500m, memory: 512Mi}}
