apiVersion: opless.dev/v1
kind: Pack
name: kamaji
description: Hosted Kubernetes control planes, from Kamaji's TenantControlPlane and DataStore.
crossCluster: true
kinds:
  - group: kamaji.clastix.io
    kind: TenantControlPlane
    versions: [v1alpha1]
    schema: schemas/tenantcontrolplane.yaml
    follows: Kamaji of August 2026, with the pod fields of Kubernetes 1.34
    # A template waits as a whole, so what needs an observed fact has a file of its own.
    templates:
      - checks/resource.yaml.j2
      - checks/network.yaml.j2
      - checks/ports.yaml.j2
      - checks/node-ports.yaml.j2
      - checks/external-ips.yaml.j2
      - checks/storage.yaml.j2
      - checks/version.yaml.j2
      - pki/authorities.yaml.j2
      - pki/clients.yaml.j2
      - pki/serving.yaml.j2
      - controlplane/services.yaml.j2
      - controlplane/routes.yaml.j2
      - controlplane/configuration.yaml.j2
      - controlplane/admin-kubeconfig.yaml.j2
      - controlplane/deployment.yaml.j2
      - tenant/join-rbac.yaml.j2
      - tenant/kubelet-config.yaml.j2
      - tenant/kubeadm-config.yaml.j2
      - tenant/cluster-info.yaml.j2
      - tenant/coredns.yaml.j2
      - tenant/kube-proxy-rbac.yaml.j2
      - tenant/kube-proxy.yaml.j2
      - tenant/konnectivity-rbac.yaml.j2
      - tenant/konnectivity-agent.yaml.j2
    hazards: [hazards/storage.yaml.j2, hazards/keys.yaml.j2]
  - group: kamaji.clastix.io
    kind: DataStore
    versions: [v1alpha1]
    scope: Cluster
    schema: schemas/datastore.yaml
    follows: Kamaji of August 2026
    templates: []
  - group: kamaji.clastix.io
    kind: KubeconfigGenerator
    versions: [v1alpha1]
    scope: Cluster
    schema: schemas/kubeconfiggenerator.yaml
    templates: []

observes:
  - apiVersion: v1
    kind: Service
    fields:
      - spec.clusterIP
      - spec.ports.name
      - spec.ports.nodePort
      - status.loadBalancer.ingress.ip
      - status.loadBalancer.ingress.hostname
    lastKnown: [spec.clusterIP, spec.ports.nodePort, status.loadBalancer.ingress]
  - apiVersion: apps/v1
    kind: Deployment
    fields: [spec.template.spec.containers.name, spec.template.spec.containers.image]
  - apiVersion: cert-manager.io/v1
    kind: Certificate
    fields: [status.revision]
  - apiVersion: cert-manager.io/v1
    kind: CertificateRequest
    fields:
      - metadata.annotations["cert-manager.io/certificate-name"]
      - metadata.annotations["cert-manager.io/certificate-revision"]
      - status.certificate

hazardsObserve:
  - apiVersion: apps/v1
    kind: Deployment
    fields: [spec.template.spec.containers.args]
  - apiVersion: kamaji.clastix.io/v1alpha1
    kind: TenantControlPlane
    fields: [status.storage.dataStoreName, status.storage.setup.schema, status.storage.setup.user]
  # It has the names of a Secret's keys, and none of their values.
  - {apiVersion: v1, kind: Secret, fields: [metadata.managedFields]}

renders:
  - {apiVersion: v1, kind: ConfigMap}
  - {apiVersion: v1, kind: Service}
  - {apiVersion: v1, kind: ServiceAccount}
  - {apiVersion: apps/v1, kind: DaemonSet}
  - {apiVersion: apps/v1, kind: Deployment}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}
  - {apiVersion: cert-manager.io/v1, kind: Certificate}
  - {apiVersion: cert-manager.io/v1, kind: Issuer}
  - {apiVersion: gateway.networking.k8s.io/v1, kind: TLSRoute}

values:
  # The DataStore of a tenant that names none. Changing it moves no data.
  dataStore: default
  # The cert-manager issuer that holds etcd's CA. The annotation cert-manager.io/cluster-issuer or
  # cert-manager.io/issuer on a DataStore names another for that store.
  etcdIssuer:
    name: kamaji-etcd
    kind: ClusterIssuer
    group: cert-manager.io
  # The image of kine, which stands in for etcd in front of MySQL, PostgreSQL and NATS.
  kineImage: rancher/kine:v0.11.10-amd64
  # The tag of CoreDNS, for a tenant that names none.
  coreDNSTag: v1.12.1
  # The lifetime of the server and client certificates.
  certificateDuration: 8760h
  # The lifetime of the two CAs, and of the certificate around the token signing key.
  authorityDuration: 87600h
  # Replace a control plane's pods once a certificate that they mount is seen to be renewed.
  rollOnRenewal: true
  # The newest minor version of Kubernetes that a tenant may ask for.
  newestVersion: "1.36"
  # Refuse a version that skips a minor version, or goes back by one, from the observed Deployment's.
  checkUpgrades: true
