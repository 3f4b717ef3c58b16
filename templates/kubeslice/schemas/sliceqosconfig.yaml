description: A QoS profile. It has no manifests; a SliceConfig in its namespace names it in standardQosProfileName.
type: object
required: [spec]
properties:
  spec:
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
