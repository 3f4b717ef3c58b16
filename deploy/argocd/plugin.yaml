# Read by the sidecar at start-up; do not apply it to a cluster. The image holds a copy.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: opless
# No `version`: it would become part of the name that every Application gives.
spec:
  discover:
    find:
      command: [opless, argocd, discover]
  generate:
    command: [opless, argocd, generate]
  parameters:
    dynamic:
      command: [opless, argocd, parameters]
