description: A class with the controller konghq.com/gateway-operator. It goes to the cluster too.
type: object
properties:
  spec:
    type: object
    x-kubernetes-preserve-unknown-fields: true
    properties:
      parametersRef:
        description: The GatewayConfiguration of its Gateways.
        type: object
        required: [group, kind, name, namespace]
        properties:
          group: {description: Its group., type: string, enum: [gateway-operator.konghq.com]}
          kind: {description: Its kind., type: string, enum: [GatewayConfiguration]}
          name: {description: Its name., type: string}
          namespace: {description: Its namespace., type: string}
