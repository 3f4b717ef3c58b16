# Example facts. `opless observe` replaces them with your cluster's.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: orders, namespace: retail}
spec:
  volumeClaimTemplates:
    - spec: {resources: {requests: {storage: 20Gi}}}
