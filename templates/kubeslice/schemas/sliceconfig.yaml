description: A whole slice, rendered into each of its clusters.
type: object
required: [spec]
properties:
  spec:
    type: object
    x-kubernetes-validations:
      - rule: >-
          oldSelf.overlayNetworkDeploymentMode == 'no-network' || !has(oldSelf.sliceSubnet)
          || (has(self.sliceSubnet) && self.sliceSubnet == oldSelf.sliceSubnet)
        message: "`sliceSubnet` cannot change, since every cluster's addresses follow from it"
        fieldPath: .sliceSubnet
      - rule: >-
          oldSelf.overlayNetworkDeploymentMode == 'no-network' || !has(oldSelf.maxClusters)
          || (has(self.maxClusters) && self.maxClusters == oldSelf.maxClusters)
        message: "`maxClusters` cannot change, since every cluster's addresses follow from it"
        fieldPath: .maxClusters
    properties:
      clusters:
        description: The clusters that the slice spans. New ones take the free indexes in this order.
        type: array
        default: []
        uniqueItems: true
        items: {type: string, minLength: 1}
      clusterIndexes:
        description: >-
          Added by opless. A cluster's index, which picks its block of sliceSubnet. A cluster with no entry keeps the
          index that the snapshots show, or takes a free one. A cluster that has left may keep its entry.
        type: object
        default: {}
        additionalProperties: {type: integer, minimum: 0, maximum: 31}
      tunnels:
        description: >-
          Added by opless. Settings for single pairs of clusters. In a pair that is not listed, the cluster
          with the lower index is the server and the API server picks the ports.
        type: array
        default: []
        items:
          type: object
          required: [server, client]
          properties:
            server: {description: The cluster that listens., type: string}
            client: {description: The cluster that dials., type: string}
            nodePorts:
              description: Pins the NodePorts of instances 0 and 1.
              type: array
              maxItems: 2
              uniqueItems: true
              items: {type: integer, minimum: 1, maximum: 65535}
      loadBalancerIps:
        description: Added by opless. By cluster, the addresses that clients dial, in place of the observed load balancer's.
        type: object
        default: {}
        additionalProperties:
          type: array
          items: {type: string, format: ip}
      overlayNetworkDeploymentMode:
        description: With no-network only the NetworkPolicies are rendered. The other two render alike.
        type: string
        enum: [single-network, multi-network, no-network]
        default: single-network
      sliceSubnet:
        description: A private a.b.0.0/16. Required unless the mode is no-network.
        type: string
        format: cidr
      maxClusters:
        description: How many blocks sliceSubnet is cut into, rounded up to a power of two.
        type: integer
        minimum: 2
        maximum: 32
        default: 16
      sliceGatewayProvider:
        type: object
        default: {}
        properties:
          sliceGatewayType:
            description: The VPN. Only OpenVPN is rendered; Wireguard is an error.
            type: string
            enum: [OpenVPN, Wireguard]
            default: OpenVPN
          sliceGatewayServiceType:
            description: How each cluster's servers are reached. The last entry that covers a cluster wins.
            type: array
            default: []
            items:
              type: object
              required: [cluster]
              properties:
                cluster: {description: 'A cluster of the slice, or "*" for all.', type: string}
                type: {type: string, enum: [NodePort, LoadBalancer], default: NodePort}
                protocol: {type: string, enum: [UDP, TCP], default: UDP}
          sliceCaType:
            description: No effect. Keys are issued elsewhere.
            x-opless-unread: true
            type: string
      namespaceIsolationProfile:
        type: object
        default: {}
        properties:
          isolationEnabled:
            description: Gives each application namespace a NetworkPolicy.
            type: boolean
            default: false
          applicationNamespaces:
            description: The slice's namespaces.
            type: array
            default: []
            items: {$ref: "#/definitions/namespaceOnClusters"}
          allowedNamespaces:
            description: Other namespaces that they may exchange traffic with.
            type: array
            default: []
            items: {$ref: "#/definitions/namespaceOnClusters"}
      externalGatewayConfig:
        description: Istio and Envoy gateways are not rendered. Enabling one gives a warning.
        type: array
        items:
          type: object
          properties:
            clusters: {description: No effect., x-opless-unread: true, type: array, items: {type: string}}
            gatewayType: {description: No effect., x-opless-unread: true, type: string, enum: [none, istio, envoy]}
            ingress: {$ref: "#/definitions/switch"}
            egress: {$ref: "#/definitions/switch"}
            nsIngress: {$ref: "#/definitions/switch"}
            vpcServiceAccess:
              type: object
              properties:
                ingress: {$ref: "#/definitions/switch"}
                egress: {$ref: "#/definitions/switch"}
      qosProfileDetails:
        description: The QoS profile of the slice's gateways.
        type: object
        properties:
          bandwidthCeilingKbps:
            description: The most that each gateway pod sends into its tunnel. 0 is no limit.
            type: integer
            minimum: 0
            maximum: 1000000000
          dscpClass:
            description: The DSCP class of the tunnels' packets.
            type: string
            enum: [Default, AF11, AF12, AF13, AF21, AF22, AF23, AF31, AF32, AF33, AF41, AF42, AF43, EF]
          bandwidthGuaranteedKbps: {x-opless-ignored: "it is for netop, which shapes a node's traffic and which opless does not set up"}
          priority: {x-opless-ignored: "it is for netop, which shapes a node's traffic and which opless does not set up"}
          queueType: {description: No effect. KubeSlice has only one., x-opless-unread: true, type: string}
          tcType: {description: No effect. KubeSlice has only one., x-opless-unread: true, type: string}
      standardQosProfileName:
        description: The name of a SliceQoSConfig in the project, in place of qosProfileDetails.
        type: string
      vpnConfig:
        x-opless-ignored: the cipher is set in the gateways' Secrets, which opless does not render
      rotationInterval:
        x-opless-ignored: opless does not rotate keys; issue new Secrets, then raise the value kubeslice.rotationCount
      renewBefore:
        x-opless-ignored: opless does not rotate keys; issue new Secrets, then raise the value kubeslice.rotationCount
      sliceType:
        description: No effect. No manifest depends on it.
        x-opless-unread: true
        type: string
      sliceIpamType:
        description: No effect. Subnets always come from the clusters' indexes.
        x-opless-unread: true
        type: string
definitions:
  namespaceOnClusters:
    type: object
    required: [namespace, clusters]
    properties:
      namespace: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
      clusters:
        description: Clusters of the slice, or a lone "*" for all.
        type: array
        minItems: 1
        uniqueItems: true
        items: {type: string}
  switch:
    type: object
    properties:
      enabled: {type: boolean}
