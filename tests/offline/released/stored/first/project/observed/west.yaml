# Written by `opless observe`. Commit it; the next observe overwrites edits.
apiVersion: opless.dev/v1
kind: Snapshot
cluster: west
covers:
- apiVersion: v1
  kind: Service
  name: shop
  namespace: retail
fields:
  v1/Service:
  - status.loadBalancer.ingress.ip
items:
- apiVersion: v1
  kind: Service
  metadata:
    labels:
      opless.dev/pack: webapp
    name: shop
    namespace: retail
inventory:
  example.com/WebApp/retail/shop:
  - /Service/retail/shop
  - networking.k8s.io/NetworkPolicy/retail/shop
held: []
