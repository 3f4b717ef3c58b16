# Written by `opless observe`. Commit it; the next observe overwrites edits.
apiVersion: opless.dev/v1
kind: Snapshot
cluster: dev
covers:
- apiVersion: v1
  kind: Service
  name: db
  namespace: default
- apiVersion: v1
  kind: Service
  name: front
  namespace: default
fields:
  v1/Service:
  - spec.clusterIP
  - status.loadBalancer.ingress.ip
items:
- apiVersion: v1
  kind: Service
  metadata:
    name: db
    namespace: default
  spec:
    clusterIP: "10.96.0.5"
- apiVersion: v1
  kind: Service
  metadata:
    name: front
    namespace: default
  status:
    loadBalancer:
      ingress:
      - ip: "203.0.113.7"
pickedBy:
- label env=dev
inventory:
  example.com/Web/default/shop:
  - /ConfigMap/default/shop
  - /Pod/default/shop
held: []
