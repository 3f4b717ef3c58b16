apiVersion: opless.dev/v1
kind: Project
resources: [resources]
observed: [observed.yaml]
packs: [templates]
charts:
  # It stands for someone else's chart, which would have `repository` or `oci`.
  blog: {path: charts/blog}
