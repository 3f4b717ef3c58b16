apiVersion: opless.dev/v1
kind: Project
packs: [templates]
resources: [resources]
observed: [local=observed/local.yaml, east=observed/east.yaml, west=observed/west.yaml]
output: rendered
patches:
  - target: {kind: Deployment}
    patch: {spec: {minReadySeconds: 5}}
