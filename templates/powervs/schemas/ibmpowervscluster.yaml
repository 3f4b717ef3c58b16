# One schema for both shapes; checks/shape.yaml.j2 refuses a mix of the two.
# The spec is passed on as written, so nothing has a default. The fields that the pack does not read are
# checked for name and type only, since their finer rules change with the provider's version.
description: The infrastructure of a Cluster API cluster on IBM PowerVS.
type: object
required: [spec]
properties:
  spec:
    type: object
    x-kubernetes-validations:
      - rule: "!has(oldSelf.topology) || !has(oldSelf.zone) || !has(self.zone) || self.zone == oldSelf.zone"
        message: in the union shape, `zone` cannot change once it is set
        fieldPath: .zone
    properties:
      topology:
        description: Marks the union shape. With LoadBalancer the provider manages the network.
        type: string
        enum: [LoadBalancer, VirtualIP]
        x-kubernetes-validations: &fixed [{rule: self == oldSelf, message: it cannot change once it is set}]
      zone: {description: The PowerVS zone. A workspace is found by its name in this zone., type: string}

      serviceInstanceID: {description: "Flat, before v1beta3: the workspace's id. It wins over `serviceInstance`.", type: string}
      serviceInstance:
        description: "Flat: the workspace. Its default name is CLUSTER-serviceInstance."
        type: object
        properties:
          id: {description: The workspace's id. It wins over `name`., type: string}
          name: {description: The workspace's name in `zone`., type: string}
          regex: {description: Passed on. It plays no part in finding the workspace., type: string}
      workspace:
        description: "Union: the workspace. Its default name is CLUSTER-workspace."
        type: object
        required: [type]
        properties:
          type: {$ref: "#/definitions/source", x-kubernetes-validations: *fixed}
          reference: {$ref: "#/definitions/reference"}
          provision: {$ref: "#/definitions/named"}

      network:
        description: The PowerVS network.
        type: object
        properties:
          id: {description: "Flat: the id of an existing network.", type: string}
          name: {description: "Flat: the name of an existing network or, if there is none, of the DHCP server.", type: string}
          regex: {description: "Flat: an error if the provider manages the network, since it would ignore it.", type: string}
          type: {$ref: "#/definitions/source", x-kubernetes-validations: *fixed}
          reference: {$ref: "#/definitions/reference"}
          provision:
            description: "Union: the network that comes with a DHCP server."
            type: object
            properties:
              dhcpServer:
                type: object
                properties:
                  name: {description: The server to adopt or create. The default is CLUSTER-dhcp., type: string}
                  cidr: {description: The addresses of a new server's network., type: string}
                  dnsServer: {description: The resolver that a new server hands out., type: string}
                  snat: {description: Whether a new server translates outgoing addresses., type: string, enum: [Enabled, Disabled]}
      dhcpServer:
        description: "Flat: the DHCP server whose network the cluster uses."
        type: object
        properties:
          id: {description: The id of an existing server. It wins over `name`., type: string}
          name: {description: "The server to reuse or create. The default is `network.name`, then the cluster's name.", type: string}
          cidr: {description: The addresses of a new server's network., type: string}
          dnsServer: {description: The resolver that a new server hands out., type: string}
          snat: {description: Whether a new server translates outgoing addresses., type: boolean}

      controlPlaneEndpoint:
        description: Where the cluster's API server is reached. Passed on.
        type: object
        properties:
          host: {type: string}
          port: {type: integer, format: int32}
      resourceGroup:
        description: The resource group of whatever the provider creates. Passed on.
        type: object
        properties:
          id: {type: string}
          name: {type: string}
          regex: {type: string}
          type: {type: string, enum: [Reference]}
          reference: {$ref: "#/definitions/reference"}
      vpc:
        description: The VPC that holds the load balancers. Passed on.
        type: object
        properties:
          id: {type: string}
          name: {type: string}
          region: {type: string}
          type: {$ref: "#/definitions/source", x-kubernetes-validations: *fixed}
          reference: {$ref: "#/definitions/reference"}
          provision: {$ref: "#/definitions/named"}
      vpcSubnets:
        description: "Flat: the VPC's subnets. Passed on."
        type: array
        items:
          type: object
          properties:
            id: {type: string}
            name: {type: string}
            cidr: {type: string}
            zone: {type: string}
      subnets:
        description: "Union: the VPC's subnets. Passed on."
        type: array
        items:
          type: object
          required: [type]
          properties:
            zone: {type: string}
            type: {$ref: "#/definitions/source"}
            reference: {$ref: "#/definitions/reference"}
            provision: {$ref: "#/definitions/named"}
      vpcSecurityGroups:
        description: The VPC's security groups. Passed on.
        type: array
        items:
          type: object
          properties:
            id: {type: string}
            name: {type: string}
            rules: {$ref: "#/definitions/rules"}
            tags: {type: array, items: {type: string}}
            type: {$ref: "#/definitions/source"}
            reference: {$ref: "#/definitions/reference"}
            provision:
              type: object
              properties:
                name: {type: string}
                rules: {$ref: "#/definitions/rules"}
                tags: {type: array, items: {type: string}}
      transitGateway:
        description: The link between the workspace and the VPC. Passed on.
        type: object
        properties:
          id: {type: string}
          name: {type: string}
          globalRouting: {type: boolean}
          type: {$ref: "#/definitions/source"}
          reference: {$ref: "#/definitions/reference"}
          provision:
            type: object
            properties:
              name: {type: string}
              globalRouting: {type: string, enum: [Local, Global]}
          powerVSConnection: {$ref: "#/definitions/connection"}
          vpcConnection: {$ref: "#/definitions/connection"}
      loadBalancers:
        description: The load balancers in front of the control plane. Passed on.
        type: array
        items:
          type: object
          properties:
            id: {type: string}
            name: {type: string}
            public: {type: boolean}
            additionalListeners: {$ref: "#/definitions/listeners"}
            backendPools: {$ref: "#/definitions/pools"}
            securityGroups: {type: array, items: {$ref: "#/definitions/reference"}}
            subnets: {type: array, items: {$ref: "#/definitions/reference"}}
            type: {$ref: "#/definitions/source"}
            reference: {$ref: "#/definitions/reference"}
            provision:
              type: object
              properties:
                name: {type: string}
                type: {type: string, enum: [Public, Private]}
                additionalListeners: {$ref: "#/definitions/listeners"}
                backendPools: {$ref: "#/definitions/pools"}
                securityGroups: {type: array, items: {$ref: "#/definitions/reference"}}
                subnets: {type: array, items: {$ref: "#/definitions/reference"}}
      cosInstance:
        description: The object storage that holds Ignition data. Passed on.
        type: object
        properties:
          name: {type: string}
          bucketName: {type: string}
          bucketRegion: {type: string}
          type: {$ref: "#/definitions/source", x-kubernetes-validations: *fixed}
          reference: {$ref: "#/definitions/reference"}
          provision: {$ref: "#/definitions/named"}
      ignition:
        description: Boots machines with Ignition. Passed on.
        type: object
        properties:
          version: {type: string}

definitions:
  source:
    description: "Union: whether to use what exists, or let the provider create it."
    type: string
    enum: [Reference, Provision]
  reference:
    description: Something that exists, by id or by name.
    type: object
    properties:
      id: {type: string}
      name: {type: string}
  named:
    description: "Union: what the provider is to create."
    type: object
    properties:
      name: {type: string}
  connection:
    type: object
    required: [type]
    properties:
      type: {$ref: "#/definitions/source"}
      reference: {$ref: "#/definitions/reference"}
      provision: {$ref: "#/definitions/named"}
  port: {type: integer, minimum: 1, maximum: 65535}
  listeners:
    type: array
    items:
      type: object
      required: [port]
      properties:
        port: {$ref: "#/definitions/port"}
        protocol: {type: string}
        defaultPoolName: {type: string}
        selector: {$ref: io.k8s.apimachinery.pkg.apis.meta.v1.LabelSelector}
  pools:
    type: array
    items:
      type: object
      required: [algorithm, healthMonitor, protocol]
      properties:
        name: {type: string}
        algorithm: {type: string}
        protocol: {type: string}
        healthMonitor:
          type: object
          required: [delay, retries, timeout, type]
          properties:
            type: {type: string}
            delay: {type: integer}
            retries: {type: integer}
            timeout: {type: integer}
            port: {$ref: "#/definitions/port"}
            urlPath: {type: string}
  rules:
    type: array
    items:
      type: object
      required: [direction]
      properties:
        action: {type: string, enum: [allow, deny]}
        direction: {type: string, enum: [inbound, outbound]}
        securityGroupID: {type: string}
        source: {$ref: "#/definitions/traffic"}
        destination: {$ref: "#/definitions/traffic"}
  traffic:
    type: object
    required: [protocol]
    properties:
      protocol: {type: string}
      icmpCode: {type: integer}
      icmpType: {type: integer}
      portRange:
        type: object
        properties:
          minimumPort: {$ref: "#/definitions/port"}
          maximumPort: {$ref: "#/definitions/port"}
      remotes:
        type: array
        items:
          type: object
          required: [remoteType]
          properties:
            remoteType: {type: string}
            address: {type: string}
            cidrSubnetName: {type: string}
            securityGroupName: {type: string}
