apiVersion: opless.dev/v1
kind: Pack
name: prometheus
description: Prometheus servers with their targets and rules, from the Prometheus Operator's resources.
kinds:
  - group: monitoring.coreos.com
    kind: Prometheus
    versions: [v1]
    schema: schemas/prometheus.yaml
    follows: Prometheus Operator 0.93
    templates:
      - server/config.yaml.j2
      - server/rules.yaml.j2
      - {file: server/statefulset.yaml.j2, each: range(spec.shards)}
      - {file: server/service.yaml.j2, shared: true}
  - group: monitoring.coreos.com
    kind: ServiceMonitor
    versions: [v1]
    schema: schemas/servicemonitor.yaml
    follows: Prometheus Operator 0.93
  - group: monitoring.coreos.com
    kind: PodMonitor
    versions: [v1]
    schema: schemas/podmonitor.yaml
    follows: Prometheus Operator 0.93
  - group: monitoring.coreos.com
    kind: PrometheusRule
    versions: [v1]
    schema: schemas/prometheusrule.yaml
    follows: Prometheus Operator 0.93
observes:
  # For a namespace selector, if the project does not declare that Namespace.
  - {apiVersion: v1, kind: Namespace}
renders:
  - {apiVersion: v1, kind: ConfigMap}
  - {apiVersion: v1, kind: Service}
  - {apiVersion: apps/v1, kind: StatefulSet}
values:
  # The image of a Prometheus that names none, without its tag.
  image: quay.io/prometheus/prometheus
  # Runs the script that unpacks the config and reloads it. It needs sh, sed, gzip and wget.
  reloaderImage: docker.io/library/busybox:1.37.0
