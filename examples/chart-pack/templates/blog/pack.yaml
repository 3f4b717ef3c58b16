apiVersion: opless.dev/v1
kind: Pack
name: blog
description: A blog from a Helm chart, behind a load balancer whose address the chart needs.
kinds:
  - group: example.com
    kind: Blog
    versions: [v1]
    schema: schema.yaml
    templates: [service.yaml.j2, release.yaml.j2]
observes:
  - {apiVersion: v1, kind: Service, fields: [status.loadBalancer.ingress.ip]}
renders:
  - {apiVersion: v1, kind: Service}
  - {apiVersion: opless.dev/v1, kind: ChartRelease}
