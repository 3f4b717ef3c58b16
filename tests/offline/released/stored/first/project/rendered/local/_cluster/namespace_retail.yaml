# Rendered by opless. Edits here are overwritten.
apiVersion: v1
kind: Namespace
metadata:
  name: retail
