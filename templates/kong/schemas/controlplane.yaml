description: A Kong Ingress Controller that configures one DataPlane.
type: object
required: [spec]
properties:
  spec:
    type: object
    properties:
      dataplane:
        description: The name of a DataPlane in this namespace. Without one, no pod runs.
        type: string
        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
      deployment:
        description: The Deployment that runs the controller.
        type: object
        default: {}
        properties:
          podTemplateSpec:
            description: Merged over the pack's pod. It must give the container `controller` an image.
            $ref: io.k8s.api.core.v1.PodTemplateSpec
            x-opless-overlay: true
          replicas:
            description: The number of pods. As in the operator, only 1 is allowed.
            type: integer
            minimum: 1
            maximum: 1
            default: 1
      gatewayClass:
        description: Has no effect, as in the operator. A GatewayClass picks its controller by `controllerName`.
        x-opless-unread: true
        type: string
        minLength: 1
        maxLength: 253
      ingressClass:
        x-opless-ignored: >-
          the operator does not read it either. Set CONTROLLER_INGRESS_CLASS on the container `controller`
      watchNamespaces:
        description: Limits the controller, and its rights, to some namespaces.
        type: object
        required: [type]
        x-kubernetes-validations:
          - {rule: "(self.type == 'list') == has(self.list)", message: "`list` goes with the type `list`, and only with it"}
        properties:
          type: {description: "`own` is this namespace. A `list` includes it too.", type: string, enum: [all, list, own]}
          list: {description: The namespaces., type: array, items: {type: string, minLength: 1}}
      keep:
        description: An addition of opless's. The names and the selector that the operator chose, to take its objects over.
        type: object
        properties:
          deployment: {description: The name of the Deployment., type: string, minLength: 1}
          selector:
            description: The Deployment's `matchLabels`. All that selects its pods follows.
            type: object
            minProperties: 1
            additionalProperties: {type: string}
      extensions:
        description: Not supported; it must be empty.
        type: array
        items:
          x-opless-unsupported: >-
            only Kong's Enterprise operator acts on a ControlPlane's extensions. Remove the field
