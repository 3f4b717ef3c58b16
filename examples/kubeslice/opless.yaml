apiVersion: opless.dev/v1
kind: Project
# This project manages the cluster west, and reads facts about east.
cluster: west
resources: [resources]
observed: [east=east.yaml]
