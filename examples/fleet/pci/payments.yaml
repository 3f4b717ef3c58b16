apiVersion: platform.example.com/v1
kind: App
metadata: {name: payments}
spec:
  image: registry.example.com/payments
  secret: payments-gateway
  callers: [cart]
  # The card gateway.
  egress: [198.51.100.0/24]
