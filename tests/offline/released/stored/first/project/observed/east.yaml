# Written by `opless observe`. Commit it; the next observe overwrites edits.
apiVersion: opless.dev/v1
kind: Snapshot
cluster: east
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
  - apps/Deployment/retail/shop
  - networking.k8s.io/NetworkPolicy/retail/shop
held:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      opless.dev/source: example.com/WebApp/retail/shop
    labels:
      opless.dev/pack: webapp
    name: shop
    namespace: retail
  spec:
    minReadySeconds: 5
    replicas: 2
    selector:
      matchLabels:
        example.com/webapp: shop
    template:
      metadata:
        labels:
          example.com/webapp: shop
      spec:
        containers:
        - env:
          - name: PUBLIC_URL
            value: https://203.0.113.8/shop
          image: registry.example.com/shop:1.4.2
          name: web
          ports:
          - containerPort: 8000
            name: site
        securityContext:
          runAsUser: 65532
