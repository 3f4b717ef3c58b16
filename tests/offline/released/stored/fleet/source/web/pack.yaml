apiVersion: opless.dev/v1
kind: Pack
name: web
version: 1.0.0
kinds:
  - {group: example.com, kind: Web, versions: [v1], schema: schema.yaml, templates: [links.yaml.j2, pod.yaml.j2]}
observes:
  - apiVersion: v1
    kind: Service
    fields: [status.loadBalancer.ingress.ip, spec.clusterIP]
    lastKnown: [status.loadBalancer.ingress]
renders:
  - {apiVersion: v1, kind: ConfigMap}
  - {apiVersion: v1, kind: Pod}
