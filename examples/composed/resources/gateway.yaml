apiVersion: example.com/v1
kind: Edge
metadata:
  name: gateway
  namespace: retail
spec:
  replicas: 2
