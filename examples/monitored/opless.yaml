apiVersion: opless.dev/v1
kind: Project
resources: [resources]
packs: [templates, builtin:prometheus]
