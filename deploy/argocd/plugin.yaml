# Read by the sidecar at start-up; do not apply it to a cluster. The image holds a copy.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: opless
# No `version`: it would become part of the name that every Application gives.
# No `discover`: Argo CD would send this sidecar the whole repository of every Application that states no source type.
spec:
  generate:
    command: [opless, argocd, generate]
  parameters:
    dynamic:
      command: [opless, argocd, parameters]
