apiVersion: platform.example.com/v1
kind: App
metadata: {name: tiles}
spec:
  image: registry.example.com/tiles:0.9.3
  public: true
