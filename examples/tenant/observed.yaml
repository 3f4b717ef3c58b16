# Example facts. `opless observe` replaces them with your cluster's.
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: kubernetes
  namespace: default
  labels: {kubernetes.io/service-name: kubernetes}
addressType: IPv4
endpoints: [{addresses: [192.0.2.11]}, {addresses: [192.0.2.10]}]
ports: [{name: https, port: 6443, protocol: TCP}]
