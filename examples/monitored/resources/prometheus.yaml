apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: main, namespace: monitoring}
spec:
  serviceAccountName: prometheus
  serviceMonitorSelector: {}
  serviceMonitorNamespaceSelector: {matchLabels: {monitored: "true"}}
  ruleSelector: {}
  ruleNamespaceSelector: {matchLabels: {monitored: "true"}}
