# Rendered by opless. Edits here are overwritten.
apiVersion: v1
kind: Pod
metadata:
  annotations:
    opless.dev/source: example.com/Web/default/shop
  labels:
    opless.dev/pack: web
  name: shop
  namespace: default
spec:
  containers:
  - args:
    - "10.96.0.5"
    image: web:2
    name: web
  hostname: patched
