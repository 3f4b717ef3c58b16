apiVersion: opless.dev/v1
kind: Project
values:
  app:
    domain: staging.example.com
    replicas: {min: 2, max: 4}
# CI sets these with `opless pin`.
images:
  registry.example.com/cart: "2.0.1"
  registry.example.com/payments: "3.3.0"
  registry.example.com/shop: "1.4.1"
