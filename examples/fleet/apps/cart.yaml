apiVersion: platform.example.com/v1
kind: App
metadata: {name: cart}
spec:
  image: registry.example.com/cart
  callers: [shop]
