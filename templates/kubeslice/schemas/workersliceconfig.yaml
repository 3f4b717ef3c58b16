description: One cluster's share of a slice. The label worker-cluster names the cluster.
type: object
required: [spec]
properties:
  spec:
    type: object
    required: [sliceName]
    properties:
      sliceName:
        description: The slice's name.
        $ref: "#/definitions/name"
      overlayNetworkDeploymentMode:
        description: With no-network only the NetworkPolicies are rendered. The other two render alike.
        type: string
        enum: [single-network, multi-network, no-network]
        default: single-network
      sliceSubnet:
        description: The whole slice's subnet. Only used to check clusterSubnetCIDR.
        type: string
        format: cidr
      clusterSubnetCIDR:
        description: The subnet that this cluster's router hands out. Required unless the mode is no-network.
        type: string
        format: cidr
      sliceGatewayProvider:
        type: object
        default: {}
        properties:
          sliceGatewayServiceType:
            description: LoadBalancer adds the gateway edge and its Service.
            type: string
            enum: [NodePort, LoadBalancer]
            default: NodePort
          sliceGatewayProtocol:
            description: The protocol of the edge Service's ports.
            type: string
            enum: [UDP, TCP]
            default: UDP
          sliceGatewayType:
            description: No effect. Each WorkerSliceGateway states its own type.
            x-opless-unread: true
            type: string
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
            description: The slice's namespaces in this cluster.
            type: array
            default: []
            items: {$ref: "#/definitions/name"}
          allowedNamespaces:
            description: Other namespaces that they may exchange traffic with.
            type: array
            default: []
            items: {$ref: "#/definitions/name"}
      externalGatewayConfig:
        description: Istio and Envoy gateways are not rendered. Enabling one gives a warning.
        type: object
        properties:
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
        description: The QoS profile of the slice's gateways in this cluster.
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
      octet:
        description: No effect. It is the index that clusterSubnetCIDR was worked out from.
        x-opless-unread: true
        type: integer
      ipamClusterOctet:
        description: No effect, like octet.
        x-opless-unread: true
        type: integer
      sliceType:
        description: No effect. No manifest depends on it.
        x-opless-unread: true
        type: string
      sliceIpamType:
        description: No effect. No manifest depends on it.
        x-opless-unread: true
        type: string
definitions:
  name: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
  switch:
    type: object
    properties:
      enabled: {type: boolean}
