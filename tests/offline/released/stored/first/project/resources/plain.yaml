apiVersion: v1
kind: Namespace
metadata: {name: retail}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: banner
  namespace: retail
  annotations: {opless.dev/cluster: east}
data: {text: Welcome}
