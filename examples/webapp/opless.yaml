apiVersion: opless.dev/v1
kind: Project
packs: [templates]
resources: [resources]
# What `opless observe` keeps up to date. Here it is a shortened dump from kubectl.
observed: [observed.yaml]
