apiVersion: platform.example.com/v1
kind: App
metadata: {name: shop}
spec:
  image: registry.example.com/shop
  public: true
  env: {CART_URL: "http://cart"}
  files:
    shop.toml: !file shop.toml
