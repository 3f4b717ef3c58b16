apiVersion: opless.dev/v1
kind: Project
resources: [resources]
clusters:
  dev: {labels: {env: dev}}
  prod: {labels: {env: prod}}
layers:
  - {path: envs/dev, clusters: env=dev}
  - {path: envs/prod, clusters: env=prod}
