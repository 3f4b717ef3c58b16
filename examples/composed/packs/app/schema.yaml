type: object
required: [spec]
properties:
  spec:
    type: object
    required: [image]
    properties:
      image: {$ref: "common:types.yaml#/image"}
      replicas: {$ref: "common:types.yaml#/replicas", maximum: 20}
      env:
        type: array
        default: []
        items: {$ref: io.k8s.api.core.v1.EnvVar}
