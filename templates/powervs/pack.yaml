apiVersion: opless.dev/v1
kind: Pack
name: powervs
description: Lets a Cluster API cluster on IBM PowerVS reuse a network only if its DHCP server works.
kinds:
  - group: infrastructure.cluster.x-k8s.io
    kind: IBMPowerVSCluster
    versions: [v1beta1, v1beta2, v1beta3]
    schema: schemas/ibmpowervscluster.yaml
    follows: the IBM Cloud provider 0.9 to 0.14, and its main branch of August 2026
    templates: [cluster.yaml.j2, verdict.yaml.j2]
observes:
  # The cloud's side, as scripts/powervs-snapshot writes it.
  - apiVersion: powervs.opless.dev/v1
    kind: Workspace
    scope: Cluster
    external: true
    fields: [spec.name, spec.zone, status.dhcpServers, status.networks]
  # The live object. Its status has two shapes, like its spec.
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
    kind: IBMPowerVSCluster
    fields: [status.serviceInstance.id, status.workspace.id, status.network.id, status.dhcpServer.id, status.network.dhcpServer.id]
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: IBMPowerVSCluster
    fields: [status.serviceInstance.id, status.workspace.id, status.network.id, status.dhcpServer.id, status.network.dhcpServer.id]
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta3
    kind: IBMPowerVSCluster
    fields: [status.serviceInstance.id, status.workspace.id, status.network.id, status.dhcpServer.id, status.network.dhcpServer.id]
renders:
  - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: IBMPowerVSCluster}
  - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: IBMPowerVSCluster}
  - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta3, kind: IBMPowerVSCluster}
  - {apiVersion: v1, kind: ConfigMap}
