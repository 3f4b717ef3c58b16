description: The settings of a Gateway's planes. They are checked as fields of those.
type: object
properties:
  spec:
    type: object
    properties:
      dataPlaneOptions:
        description: Fields of a DataPlane's spec.
        type: object
        x-kubernetes-preserve-unknown-fields: true
        x-opless-overlay: true
      controlPlaneOptions:
        description: Fields of a v2beta1 ControlPlane's spec.
        type: object
        x-kubernetes-preserve-unknown-fields: true
        x-opless-overlay: true
      listenersOptions:
        description: Settings of single listeners.
        type: array
        items:
          type: object
          required: [name, nodePort]
          properties:
            name: {description: The name of a listener., type: string}
            nodePort: {description: Its port on each node., type: integer, minimum: 1, maximum: 65535}
      konnect:
        x-opless-unsupported: >-
          only the operator can call Konnect's API. Declare a DataPlane, with Konnect's variables and certificate in its
          podTemplateSpec
      extensions:
        description: Not supported; it must be empty.
        type: array
        items:
          x-opless-unsupported: an extension is not expanded. Set Kong's variables through dataPlaneOptions
