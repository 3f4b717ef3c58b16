# What the Kong operator makes for a DataPlane with an autoscaler and a budget, and for its ControlPlane.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dataplane-shop-x7k2p
  generateName: dataplane-shop-
  labels: {app: shop, gateway-operator.konghq.com/managed-by: dataplane, gateway-operator.konghq.com/dataplane-deployment-state: live}
  annotations: {gateway-operator.konghq.com/spec-hash: 4e5f}
  ownerReferences: [$DataPlane]
  finalizers: [gateway-operator.konghq.com/wait-for-owner]
spec:
  replicas: 8
  selector:
    matchLabels: {app: shop, gateway-operator.konghq.com/selector: 7c1f0d52-4b8e-4c57-9a31-d06e2f5b8a10}
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template:
    metadata:
      labels: {app: shop, gateway-operator.konghq.com/selector: 7c1f0d52-4b8e-4c57-9a31-d06e2f5b8a10}
    spec:
      containers:
        - name: proxy
          image: kong:3.8
          env: [{name: KONG_DATABASE, value: "off"}, {name: KONG_ROUTER_FLAVOR, value: traditional_compatible}]
          resources: {limits: {cpu: 2, memory: 2000Mi}}
          readinessProbe: {httpGet: {path: /status, port: 8100}}
          volumeMounts: [{name: cluster-certificate, mountPath: /var/cluster-certificate, readOnly: true}]
      volumes: [{name: cluster-certificate, secret: {secretName: dataplane-shop-h4j9c}}]
---
apiVersion: v1
kind: Secret
metadata:
  name: dataplane-shop-h4j9c
  labels: {gateway-operator.konghq.com/managed-by: dataplane}
  ownerReferences: [$DataPlane]
  finalizers: [gateway-operator.konghq.com/wait-for-owner]
stringData: {ca.crt: none, tls.crt: none, tls.key: none}
---
apiVersion: v1
kind: Service
metadata:
  name: dataplane-ingress-shop-q9d4z
  labels: {app: shop, gateway-operator.konghq.com/managed-by: dataplane, gateway-operator.konghq.com/dataplane-service-type: ingress}
  ownerReferences: [$DataPlane]
  finalizers: [gateway-operator.konghq.com/wait-for-owner]
spec:
  type: LoadBalancer
  selector: {app: shop, gateway-operator.konghq.com/selector: 7c1f0d52-4b8e-4c57-9a31-d06e2f5b8a10}
  ports: [{name: http, port: 80, targetPort: 8000}, {name: https, port: 443, targetPort: 8443}]
---
apiVersion: v1
kind: Service
metadata:
  name: dataplane-admin-shop-m2n8b
  labels: {app: shop, gateway-operator.konghq.com/managed-by: dataplane, gateway-operator.konghq.com/dataplane-service-type: admin}
  ownerReferences: [$DataPlane]
  finalizers: [gateway-operator.konghq.com/wait-for-owner]
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: shop, gateway-operator.konghq.com/selector: 7c1f0d52-4b8e-4c57-9a31-d06e2f5b8a10}
  ports: [{name: admin, port: 8444}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop, labels: {app: shop}, ownerReferences: [$DataPlane]}
spec: {minReplicas: 4, maxReplicas: 20, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: dataplane-shop-x7k2p}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop, labels: {app: shop}, ownerReferences: [$DataPlane]}
spec:
  minAvailable: 3
  selector:
    matchLabels: {app: shop, gateway-operator.konghq.com/selector: 7c1f0d52-4b8e-4c57-9a31-d06e2f5b8a10}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controlplane-shop-w8z3n, labels: {app: shop}, ownerReferences: [$ControlPlane]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controlplane-shop-b5t6r
  labels: {app: shop, gateway-operator.konghq.com/managed-by: controlplane}
  ownerReferences: [$ControlPlane]
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      serviceAccountName: controlplane-shop-w8z3n
      containers:
        - name: controller
          image: kong/kubernetes-ingress-controller:3.3.1
          ports: [{name: health, containerPort: 10254}, {name: webhook, containerPort: 8080}]
          volumeMounts: [{name: admission-webhook-certificate, mountPath: /admission-webhook, readOnly: true}]
      volumes: [{name: admission-webhook-certificate, secret: {secretName: controlplane-shop-k2v7d}}]
