apiVersion: opless.dev/v1
kind: Project
resources: [resources]
# `opless observe` writes this file. Until then, what needs the tenant's address waits.
observed: [observed.yaml]
