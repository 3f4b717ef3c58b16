apiVersion: opless.dev/v1
kind: Pack
name: app
version: 1.0.0
description: A stateless HTTP service, with all that the platform asks of one.
kinds:
  - group: platform.example.com
    kind: App
    versions: [v1]
    schema: schema.yaml
    templates: [deployment.yaml.j2, config.yaml.j2, scaling.yaml.j2, service.yaml.j2, networkpolicy.yaml.j2]
renders:
  - {apiVersion: v1, kind: ConfigMap}
  - {apiVersion: v1, kind: Service}
  - {apiVersion: apps/v1, kind: Deployment}
  - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget}
values:
  # A public app is served at NAME.CLUSTER.DOMAIN.
  domain: example.test
  ingress:
    className: traefik
    # Where the ingress controller's pods run.
    namespace: traefik
    # The cert-manager ClusterIssuer that signs the certificates.
    issuer: letsencrypt
  # What every app gets as LOG_LEVEL.
  logLevel: info
  # If max is above min, an autoscaler chooses between them.
  replicas: {min: 1, max: 1}
  # Whether an app may reach only DNS, the other apps of its namespace, and its own `egress`.
  restrictEgress: false
