apiVersion: example.com/v1
kind: Blog
metadata: {name: news, namespace: retail}
spec: {title: News from the shop}
