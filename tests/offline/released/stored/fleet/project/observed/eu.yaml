# Written by `opless observe`. Commit it; the next observe overwrites edits.
# If its last line is not a comment, it was cut short.
apiVersion: opless.dev/v1
kind: Snapshot
cluster: eu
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
    name: front
    namespace: default
lastKnown:
- cluster: eu
  items:
  - apiVersion: v1
    kind: Service
    metadata:
      name: front
      namespace: default
    status:
      loadBalancer:
        ingress:
        - ip: "203.0.113.7"
  manifests:
  - cluster: eu
    object: /ConfigMap/default/shop
    uid: u1
  resource: example.com/Web/default/shop
  template: links.yaml.j2
pickedBy:
- label env=prod
- layer prod
inventory:
  example.com/Web/default/shop:
  - /ConfigMap/default/shop
  - /Pod/default/shop
  passedThrough:
  - /PersistentVolumeClaim/default/data
held:
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      opless.dev/source: example.com/Web/default/shop
    labels:
      opless.dev/pack: web
    name: shop
    namespace: default
  spec:
    containers:
    - args:
      - "10.96.0.5"
      image: web:2
      name: web
# This is the last line.
