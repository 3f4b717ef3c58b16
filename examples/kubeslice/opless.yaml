apiVersion: opless.dev/v1
kind: Project
# This project manages the cluster west, and reads facts about east.
cluster: west
resources: [resources]
observed: [east=east.yaml]
# A resource may wait only once `opless observe` has seen which manifests it has.
removal: {requireObserved: true}
