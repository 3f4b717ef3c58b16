apiVersion: platform.example.com/v1
kind: App
metadata: {name: blog}
spec:
  image: registry.example.com/blog
  public: true
