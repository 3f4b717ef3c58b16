apiVersion: opless.dev/v1
kind: Pack
name: app
uses: [{name: prometheus}]
kinds:
  - group: example.com
    kind: App
    versions: [v1]
    schema: schema.yaml
    templates: [workload.yaml.j2, monitoring.yaml.j2]
renders:
  - {apiVersion: v1, kind: Service}
  - {apiVersion: apps/v1, kind: Deployment}
  - {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor}
  - {apiVersion: monitoring.coreos.com/v1, kind: PrometheusRule}
