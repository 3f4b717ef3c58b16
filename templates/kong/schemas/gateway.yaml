description: A Gateway of such a class. It becomes a DataPlane and a ControlPlane, and goes to the cluster too.
type: object
required: [spec]
properties:
  spec:
    type: object
    required: [gatewayClassName, listeners]
    properties:
      addresses:
        x-opless-ignored: the operator does not read it either. Ask for an address with `infrastructure.annotations`
      allowedListeners: {description: For the controller.}
      defaultScope: {description: For the controller.}
      tls: {description: For the controller.}
      gatewayClassName: {description: Its class., type: string}
      listeners:
        description: Each is a port of the ingress Service.
        type: array
        minItems: 1
        items:
          type: object
          required: [name, port, protocol]
          x-kubernetes-preserve-unknown-fields: true
          properties:
            name: {description: The name of the port., type: string}
            port: {description: Its number., type: integer, minimum: 1, maximum: 65535}
            protocol: {description: Its protocol., type: string, enum: [HTTP, HTTPS, TLS, TCP, UDP]}
      infrastructure:
        type: object
        properties:
          labels: {description: For Kong's pods and ingress Service., type: object, additionalProperties: {type: string}}
          annotations: {description: For the same., type: object, additionalProperties: {type: string}}
          parametersRef:
            description: A GatewayConfiguration in this namespace, which is merged over that of the class.
            type: object
            required: [group, kind, name]
            properties:
              group: {description: Its group., type: string, enum: [gateway-operator.konghq.com]}
              kind: {description: Its kind., type: string, enum: [GatewayConfiguration]}
              name: {description: Its name., type: string}
