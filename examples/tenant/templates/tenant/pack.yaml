apiVersion: opless.dev/v1
kind: Pack
name: tenant
description: A namespace for a team, with its quota, its access and a closed network.
kinds:
  - group: example.com
    kind: Tenant
    versions: [v1]
    scope: Cluster
    schema: schema.yaml
    templates:
      - namespace.yaml.j2
      - quota.yaml.j2
      - access.yaml.j2
      - network.yaml.j2
      # In a file of its own, so that nothing else waits for the addresses.
      - api-server.yaml.j2
observes:
  - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, fields: [endpoints.addresses, ports.port], lastKnown: [endpoints, ports]}
renders:
  - {apiVersion: v1, kind: Namespace}
  - {apiVersion: v1, kind: ResourceQuota}
  - {apiVersion: v1, kind: LimitRange}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
values:
  # The namespace of the cluster's DNS pods.
  dnsNamespace: kube-system
  # What a container that states no requests is charged against the quota.
  defaultRequests: {cpu: 100m, memory: 128Mi}
