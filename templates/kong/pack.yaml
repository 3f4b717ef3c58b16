apiVersion: opless.dev/v1
kind: Pack
name: kong
description: Kong Gateway and its ingress controller, from the Kong Gateway Operator's DataPlane and ControlPlane.
kinds:
  - group: gateway-operator.konghq.com
    kind: DataPlane
    versions: [v1beta1]
    schema: dataplane.schema.yaml
    follows: Kong Operator 2.3
    templates:
      - dataplane/deployment.yaml.j2
      - dataplane/services.yaml.j2
      - dataplane/certificate.yaml.j2
      - dataplane/availability.yaml.j2
      - dataplane/networkpolicy.yaml.j2
    hazards: [hazards/dataplane.yaml.j2]
  - group: gateway-operator.konghq.com
    kind: ControlPlane
    versions: [v1beta1]
    schema: controlplane.schema.yaml
    follows: Kong Operator 1.6
    templates:
      - {file: controlplane/deployment.yaml.j2, each: 'fragment("controlplane/v1beta1.yaml.j2")'}
      - {file: controlplane/rbac.yaml.j2, each: 'fragment("controlplane/v1beta1.yaml.j2")'}
      - controlplane/certificate.yaml.j2
      - controlplane/webhook.yaml.j2
    hazards:
      - {file: hazards/controlplane.yaml.j2, each: 'fragment("controlplane/v1beta1.yaml.j2")'}
  - group: gateway-operator.konghq.com
    kind: ControlPlane
    versions: [v2beta1]
    schema: controlplane-v2beta1.schema.yaml
    follows: Kong Operator 2.3
    templates:
      - {file: controlplane/deployment.yaml.j2, each: 'fragment("controlplane/v2beta1.yaml.j2")'}
      - {file: controlplane/rbac.yaml.j2, each: 'fragment("controlplane/v2beta1.yaml.j2")'}
      - controlplane/certificate.yaml.j2
      - controlplane/webhook.yaml.j2
    hazards:
      - {file: hazards/controlplane.yaml.j2, each: 'fragment("controlplane/v2beta1.yaml.j2")'}
hazardsObserve:
  - {apiVersion: v1, kind: Service}
  - {apiVersion: apps/v1, kind: Deployment, fields: [spec.selector.matchLabels]}
  - apiVersion: gateway.networking.k8s.io/v1
    kind: GatewayClass
    scope: Cluster
    fields: [spec.controllerName, 'metadata.annotations["konghq.com/gatewayclass-unmanaged"]']
renders:
  - {apiVersion: v1, kind: Service}
  - {apiVersion: v1, kind: ServiceAccount}
  - {apiVersion: apps/v1, kind: Deployment}
  - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}
  - {apiVersion: cert-manager.io/v1, kind: Certificate}
values:
  # The cert-manager issuer of every certificate. It must be a CA that fills ca.crt.
  issuer:
    name: kong-ca
    kind: ClusterIssuer
    group: cert-manager.io
  # The lifetime of each certificate. Long, because Kong reads it only when it starts.
  certificateDuration: 87600h
  # Give each DataPlane a NetworkPolicy that opens its admin API to its ControlPlanes alone.
  networkPolicy: false
  # The controller of a v2beta1 ControlPlane that names no image. Its settings need 3.5 or later.
  controllerImage: kong/kubernetes-ingress-controller:3.5.13
