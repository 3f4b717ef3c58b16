# Example facts. `opless observe` replaces them with your cluster's.
apiVersion: v1
kind: Service
metadata: {name: news, namespace: retail}
status: {loadBalancer: {ingress: [{ip: 203.0.113.20}]}}
