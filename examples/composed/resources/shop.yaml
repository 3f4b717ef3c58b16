apiVersion: example.com/v1
kind: JavaApp
metadata:
  name: shop
  namespace: retail
spec:
  image: registry.example.com/shop:1.4.2
  heapMiB: 768
  replicas: 3
