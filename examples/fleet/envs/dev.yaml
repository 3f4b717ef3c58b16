apiVersion: opless.dev/v1
kind: Project
values:
  app: {domain: dev.example.com, logLevel: debug}
images:
  registry.example.com/cart: "2.1.0"
  registry.example.com/shop: "1.5.0-rc.1"
