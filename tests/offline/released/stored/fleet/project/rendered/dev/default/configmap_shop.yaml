# Rendered by opless. Edits here are overwritten.
apiVersion: v1
data:
  address: "203.0.113.7"
kind: ConfigMap
metadata:
  annotations:
    opless.dev/source: example.com/Web/default/shop
  labels:
    opless.dev/pack: web
  name: shop
  namespace: default
