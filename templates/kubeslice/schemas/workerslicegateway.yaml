description: One end of the VPN tunnel between two clusters of a slice.
type: object
required: [spec]
properties:
  spec:
    type: object
    required: [sliceName, gatewayHostType, localGatewayConfig, remoteGatewayConfig]
    properties:
      sliceName:
        description: The slice that the tunnel belongs to.
        $ref: "#/definitions/name"
      gatewayHostType:
        description: Whether this end listens or dials.
        type: string
        enum: [Server, Client]
      gatewayType:
        description: The VPN. Only OpenVPN is rendered; Wireguard is an error.
        type: string
        enum: [OpenVPN, Wireguard]
        default: OpenVPN
      gatewayConnectivityType:
        description: Whether clients dial the server cluster's nodes or its load balancer. The same at both ends.
        type: string
        enum: [NodePort, LoadBalancer]
        default: NodePort
      gatewayProtocol:
        description: The tunnel's transport. The same at both ends.
        type: string
        enum: [UDP, TCP]
        default: UDP
      gatewayNumber:
        description: Part of the file names of a server's certificate and keys.
        type: integer
        minimum: 0
        default: 0
      gatewayCredentials:
        type: object
        properties:
          secretName:
            description: No effect. It names a Secret on the hub; pods mount GATEWAY-ROTATIONCOUNT.
            x-opless-unread: true
            type: string
      localGatewayConfig:
        description: This end.
        type: object
        required: [clusterName]
        properties:
          clusterName:
            description: This end's cluster, where the manifests go unless the annotation opless.dev/cluster names another.
            type: string
            minLength: 1
          gatewayName:
            description: If set, it must equal metadata.name.
            type: string
          nodePorts:
            description: On a server, pins the NodePorts of instances 0 and 1. A Service that has one of the two keeps it. No effect on a client.
            type: array
            uniqueItems: true
            items: {$ref: "#/definitions/port"}
          nodeIps:
            description: On a server, the addresses that clients dial, in place of the observed Nodes'. No effect on a client.
            $ref: "#/definitions/addresses"
          loadBalancerIps:
            description: On a server, the addresses that clients dial, in place of the observed load balancer's. No effect on a client.
            $ref: "#/definitions/addresses"
          gatewaySubnet:
            description: This cluster's subnet. Only used to check the other end.
            $ref: "#/definitions/subnet"
          vpnIp:
            description: No effect. The gateway's keys set it.
            x-opless-unread: true
            type: string
          nodeIp: {x-opless-ignored: "KubeSlice does not read it either; use nodeIps"}
          nodePort: {x-opless-ignored: "KubeSlice does not read it either; use nodePorts"}
      remoteGatewayConfig:
        description: The other end.
        type: object
        required: [clusterName, gatewayName, gatewaySubnet]
        properties:
          clusterName:
            description: The other end's cluster.
            type: string
            minLength: 1
          gatewayName:
            description: The other end's name.
            $ref: "#/definitions/name"
          nodePorts:
            description: On a client, the server's ports in any order, used if they are neither pinned nor observed. No effect on a server.
            type: array
            items: {$ref: "#/definitions/port"}
          nodeIps:
            description: On a client, the addresses to dial in NodePort mode. No effect on a server.
            $ref: "#/definitions/addresses"
          loadBalancerIps:
            description: On a client, the addresses to dial in LoadBalancer mode. No effect on a server.
            $ref: "#/definitions/addresses"
          gatewaySubnet:
            description: The other cluster's subnet, which is routed through the tunnel.
            $ref: "#/definitions/subnet"
          vpnIp:
            description: The other end's address inside the tunnel. By default a.b.255.1 for a server, and a.b.255.2 for a client.
            type: string
            format: ipv4
          nodeIp: {x-opless-ignored: "KubeSlice does not read it either; use nodeIps"}
          nodePort: {x-opless-ignored: "KubeSlice does not read it either; use nodePorts"}
definitions:
  name: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
  port: {type: integer, minimum: 1, maximum: 65535}
  addresses:
    type: array
    items: {type: string, format: ip}
  subnet: {type: string, format: cidr, pattern: "^[0-9.]+/(1[6-9]|2[0-9]|30)$"}
