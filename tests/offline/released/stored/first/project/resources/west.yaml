apiVersion: example.com/v1
kind: WebApp
metadata:
  name: shop
  namespace: retail
  annotations: {opless.dev/cluster: west}
spec: {image: "registry.example.com/shop:1.4.2"}
