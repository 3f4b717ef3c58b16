# Rendered by opless. Edits here are overwritten.
apiVersion: v1
data:
  text: Welcome
kind: ConfigMap
metadata:
  name: banner
  namespace: retail
