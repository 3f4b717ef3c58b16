apiVersion: opless.dev/v1
kind: Pack
name: kubeslice
description: KubeSlice's VPN gateways, slice router, gateway edge and namespace isolation.

# The templates beside this file write the manifests; start with client.yaml.j2. The rest are fragments:
#   normalise/  turns each kind into tunnels and shares, which is all that the templates see,
#               so a SliceConfig renders what the worker resources for it would
#   lookups/    finds one fact in the snapshot or among the project's resources
#   parts/      holds pieces that several manifests share
#   scripts/    holds the shell scripts that pods run in place of the operator's gRPC calls
#   checks/     refuses what a schema cannot
#   hazards/    compares with what the operator runs, for `opless adopt`
#
# A tunnel joins two clusters:
#   slice, number, protocol, loadBalancer, listedPorts, qos
#   server: {name, clusterName, cluster, subnet, vpnIp, nodePorts, nodeIps, loadBalancerIps}
#   client: {name, clusterName, cluster, subnet, vpnIp}
# A share is one cluster's part of a slice:
#   slice, clusterName, cluster, subnet, indexes, edge, protocol, servers,
#   routes: [{gateway, subnet, vpnIp}],
#   isolated, applicationNamespaces, allowedNamespaces
# A SliceConfig gives its shares in three parts, so that each waits only for what it needs: sliceconfig-isolation
# for the policies, sliceconfig-records for the router's Service, and sliceconfig-shares for the rest.
# `clusterName` is KubeSlice's name for a cluster, and `cluster` is the project's.
crossCluster: true
kinds:
  - group: worker.kubeslice.io
    kind: WorkerSliceGateway
    versions: [v1alpha1]
    schema: schemas/workerslicegateway.yaml
    follows: KubeSlice of November 2025 (worker operator 1.6.4)
    templates:
      - {file: server.yaml.j2, each: 'fragment("normalise/workerslicegateway.yaml.j2").servers'}
      - file: client.yaml.j2
        each: fragment("normalise/instances.yaml.j2", tunnels=fragment("normalise/workerslicegateway.yaml.j2").clients)
      - {file: client-budget.yaml.j2, each: 'fragment("normalise/workerslicegateway.yaml.j2").clients'}
      - {file: client-addresses.yaml.j2, each: 'fragment("normalise/workerslicegateway.yaml.j2").clients'}
    hazards:
      - file: hazards/gateway.yaml.j2
        each: fragment("hazards/ends.yaml.j2", servers=fragment("normalise/workerslicegateway.yaml.j2").servers, clients=fragment("normalise/workerslicegateway.yaml.j2").clients)
  - group: worker.kubeslice.io
    kind: WorkerSliceConfig
    versions: [v1alpha1]
    schema: schemas/workersliceconfig.yaml
    follows: KubeSlice of November 2025 (worker operator 1.6.4)
    templates:
      - {file: networkpolicies.yaml.j2, each: 'fragment("normalise/workersliceconfig.yaml.j2")'}
      - {file: router.yaml.j2, each: 'fragment("normalise/workersliceconfig.yaml.j2")'}
      - {file: router-service.yaml.j2, each: 'fragment("normalise/workersliceconfig.yaml.j2")'}
      - {file: router-routes.yaml.j2, each: 'fragment("normalise/workersliceconfig.yaml.j2")'}
      - {file: edge.yaml.j2, each: 'fragment("normalise/workersliceconfig.yaml.j2")'}
      - {file: edge-service.yaml.j2, each: 'fragment("normalise/workersliceconfig.yaml.j2")'}
    hazards:
      - {file: hazards/subnet.yaml.j2, each: 'fragment("normalise/workersliceconfig.yaml.j2")'}
  - group: controller.kubeslice.io
    kind: SliceConfig
    versions: [v1alpha1]
    schema: schemas/sliceconfig.yaml
    follows: KubeSlice of November 2025 (worker operator 1.6.4)
    templates:
      - checks/sliceconfig-clusters.yaml.j2
      - {file: server.yaml.j2, each: 'fragment("normalise/sliceconfig-tunnels.yaml.j2")'}
      - file: client.yaml.j2
        each: fragment("normalise/instances.yaml.j2", tunnels=fragment("normalise/sliceconfig-tunnels.yaml.j2"))
      - {file: client-budget.yaml.j2, each: 'fragment("normalise/sliceconfig-tunnels.yaml.j2")'}
      - {file: client-addresses.yaml.j2, each: 'fragment("normalise/sliceconfig-tunnels.yaml.j2")'}
      - {file: networkpolicies.yaml.j2, each: 'fragment("normalise/sliceconfig-isolation.yaml.j2")'}
      - {file: router.yaml.j2, each: 'fragment("normalise/sliceconfig-shares.yaml.j2")'}
      - {file: router-service.yaml.j2, each: 'fragment("normalise/sliceconfig-records.yaml.j2")'}
      - {file: router-routes.yaml.j2, each: 'fragment("normalise/sliceconfig-shares.yaml.j2")'}
      - {file: edge.yaml.j2, each: 'fragment("normalise/sliceconfig-shares.yaml.j2")'}
      - {file: edge-service.yaml.j2, each: 'fragment("normalise/sliceconfig-shares.yaml.j2")'}
    hazards:
      - file: hazards/gateway.yaml.j2
        each: fragment("hazards/ends.yaml.j2", servers=fragment("normalise/sliceconfig-tunnels.yaml.j2"), clients=fragment("normalise/sliceconfig-tunnels.yaml.j2"))
      - {file: hazards/octet.yaml.j2, each: 'fragment("normalise/sliceconfig-shares.yaml.j2")'}
  - group: controller.kubeslice.io
    kind: Cluster
    versions: [v1alpha1]
    schema: schemas/cluster.yaml
    follows: KubeSlice of November 2025 (worker operator 1.6.4)
    templates: []
  - group: controller.kubeslice.io
    kind: SliceQoSConfig
    versions: [v1alpha1]
    schema: schemas/sliceqosconfig.yaml
    follows: KubeSlice of November 2025 (worker operator 1.6.4)
    templates: []

observes:
  - apiVersion: v1
    kind: Service
    fields: [spec.clusterIP, spec.ports.nodePort, status.loadBalancer.ingress]
    lastKnown: [spec.clusterIP, spec.ports.nodePort, status.loadBalancer.ingress]
  - apiVersion: v1
    kind: Node
    fields: [status.addresses]
    lastKnown: [status.addresses]
  # Only its labels are read.
  - {apiVersion: apps/v1, kind: Deployment, fields: [metadata.labels]}

hazardsObserve:
  - apiVersion: apps/v1
    kind: Deployment
    fields:
      - spec.template.spec.containers.name
      - spec.template.spec.containers.env.name
      - spec.template.spec.containers.env.value
      - spec.template.spec.volumes.secret.secretName

renders:
  - {apiVersion: v1, kind: ConfigMap}
  - {apiVersion: apps/v1, kind: Deployment}
  - {apiVersion: v1, kind: Service}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}

values:
  # Set these to the images of your KubeSlice release.
  images:
    # The sidecar of every gateway. It also runs a client's script for its server's addresses.
    gatewaySidecar: aveshasystems/gw-sidecar:1.0.5
    # OpenVPN in a server gateway.
    openvpnServer: aveshasystems/openvpn-server.alpine:1.0.4
    # OpenVPN in a client gateway.
    openvpnClient: aveshasystems/openvpn-client.alpine:1.0.4
    # The slice router.
    router: aveshasystems/cmd-nse-vl3:1.0.6
    # The slice router's sidecar. It also runs the script that sets the routes.
    routerSidecar: aveshasystems/kubeslice-router-sidecar:1.4.6
    # The gateway edge, which sits behind a load balancer. It also runs the scripts for forwarding and QoS.
    edge: aveshasystems/slicegw-edge:1.0.6
  # The pull policy of every container.
  imagePullPolicy: Always
  # The Secret that images are pulled with; "" for none.
  imagePullSecret: kubeslice-nexus
  # Which VPN keys to mount: a gateway reads the Secret GATEWAY-COUNT.
  rotationCount: 1
  # Rotation counts by slice name, for the slices that differ from rotationCount.
  rotationCounts: {}
  # The gateway Deployments that the operator left with a name that ends in -1, to keep them under that name.
  recycled: []
  # GW_LOG_LEVEL of the client gateways' sidecars.
  gatewayLogLevel: ""
  # Select a policy's peers by the operator's Namespace labels, which you must then set yourself.
  upstreamSelectors: false
