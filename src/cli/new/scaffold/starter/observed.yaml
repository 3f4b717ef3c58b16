# Made-up facts, as `kubectl get services -o yaml` would print them. `opless observe` replaces them with your cluster's.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: {name: __NAME__, namespace: __NAMESPACE__}
    status:
      loadBalancer:
        ingress: [{ip: 203.0.113.7}]
