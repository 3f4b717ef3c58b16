# The resources that `opless new --from-builtin prometheus` starts a project with.
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: main, namespace: monitoring}
spec:
  serviceAccountName: prometheus
  serviceMonitorSelector: {matchLabels: {team: web}}
  serviceMonitorNamespaceSelector: {}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: shop, namespace: retail, labels: {team: web}}
spec:
  selector: {matchLabels: {app: shop}}
  endpoints: [{port: metrics}]
