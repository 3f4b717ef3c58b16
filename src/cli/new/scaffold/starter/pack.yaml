apiVersion: opless.dev/v1
kind: Pack
name: __PACK__
description: A web server that is told the address of its own load balancer.
kinds:
  - group: __GROUP__
    kind: __KIND__
    versions: [v1]
    schema: schema.yaml
    templates:
      - service.yaml.j2
      - deployment.yaml.j2
# What the templates may look up in a snapshot.
observes:
  - apiVersion: v1
    kind: Service
    fields: [status.loadBalancer.ingress]
    # If the address is lost, the last one is better than none.
    lastKnown: [status.loadBalancer.ingress]
# What they may give.
renders:
  - {apiVersion: v1, kind: Service}
  - {apiVersion: apps/v1, kind: Deployment}
values:
  # The user that the containers run as.
  runAsUser: 65532
