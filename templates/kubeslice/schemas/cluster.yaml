description: Optional facts about a worker cluster. It has no manifests; slices and gateways look it up by name.
type: object
properties:
  spec:
    type: object
    default: {}
    properties:
      nodeIPs:
        description: The addresses that clients dial, in place of the observed Nodes'.
        type: array
        items: {type: string, format: ip}
      nodeIP: {x-opless-ignored: "it is deprecated; use nodeIPs"}
      clusterProperty:
        type: object
        properties:
          geoLocation:
            type: object
            properties:
              cloudProvider:
                description: With aws, a UDP edge Service asks for a network load balancer.
                type: string
              cloudRegion: {description: No effect., x-opless-unread: true, type: string}
              latitude: {description: No effect., x-opless-unread: true, type: string}
              longitude: {description: No effect., x-opless-unread: true, type: string}
          monitoring:
            description: No effect. No manifest depends on it.
            x-opless-unread: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          telemetry:
            description: No effect. No manifest depends on it.
            x-opless-unread: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
      networkInterface:
        description: No effect. No manifest of a slice depends on it.
        x-opless-unread: true
        type: string
      enableAutoEviction: {x-opless-ignored: it steers a running controller}
      requeueOnFailure: {x-opless-ignored: it steers a running controller}
