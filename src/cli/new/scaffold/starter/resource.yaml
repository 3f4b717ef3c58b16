apiVersion: __GROUP__/v1
kind: __KIND__
metadata:
  name: __NAME__
  namespace: __NAMESPACE__
spec:
  image: registry.example.com/shop:1.4.2
  env:
    - {name: GREETING, value: "hello: world"}
