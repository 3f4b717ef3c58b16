apiVersion: opless.dev/v1
kind: Pack
name: kong
description: Kong Gateway and its ingress controller, from the Kong Gateway Operator's Gateway, DataPlane and ControlPlane.
kinds:
  - group: gateway-operator.konghq.com
    kind: DataPlane
    versions: [v1beta1]
    schema: schemas/dataplane.yaml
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
    schema: schemas/controlplane.yaml
    follows: Kong Operator 1.6
    templates:
      - {file: controlplane/deployment.yaml.j2, each: 'fragment("normalise/v1beta1.yaml.j2")'}
      - {file: controlplane/rbac.yaml.j2, each: 'fragment("normalise/v1beta1.yaml.j2")'}
      - controlplane/certificate.yaml.j2
      - controlplane/webhook.yaml.j2
    hazards:
      - {file: hazards/controlplane.yaml.j2, each: 'fragment("normalise/v1beta1.yaml.j2")'}
  - group: gateway-operator.konghq.com
    kind: ControlPlane
    versions: [v2beta1]
    schema: schemas/controlplane-v2beta1.yaml
    follows: Kong Operator 2.3
    templates:
      - {file: controlplane/deployment.yaml.j2, each: 'fragment("normalise/v2beta1.yaml.j2")'}
      - {file: controlplane/rbac.yaml.j2, each: 'fragment("normalise/v2beta1.yaml.j2")'}
      - controlplane/certificate.yaml.j2
      - controlplane/webhook.yaml.j2
    hazards:
      - {file: hazards/controlplane.yaml.j2, each: 'fragment("normalise/v2beta1.yaml.j2")'}
  # Without the operator, the controller attaches routes only under a class with this annotation.
  # Whoever states it declares the planes too, so the pack leaves that class alone.
  - group: gateway.networking.k8s.io
    kind: GatewayClass
    versions: [v1beta1, v1]
    scope: Cluster
    schema: schemas/gatewayclass.yaml
    when:
      - {field: spec.controllerName, is: konghq.com/gateway-operator}
      - {field: 'metadata.annotations["konghq.com/gatewayclass-unmanaged"]', isSet: false}
    annotations: {konghq.com/gatewayclass-unmanaged: "true"}
  - group: gateway.networking.k8s.io
    kind: Gateway
    versions: [v1beta1, v1]
    schema: schemas/gateway.yaml
    when:
      - {field: spec.gatewayClassName, names: GatewayClass}
    templates:
      - {file: gateway/planes.yaml.j2, inner: true}
  - group: gateway-operator.konghq.com
    kind: GatewayConfiguration
    versions: [v1beta1, v2beta1]
    schema: schemas/gatewayconfiguration.yaml
    follows: Kong Operator 2.3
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
  - {apiVersion: gateway-operator.konghq.com/v1beta1, kind: DataPlane}
  - {apiVersion: gateway-operator.konghq.com/v2beta1, kind: ControlPlane}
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
  # The Kong of a Gateway whose configuration names no image.
  proxyImage: kong/kong-gateway:3.15
