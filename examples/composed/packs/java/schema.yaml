type: object
required: [spec]
properties:
  spec:
    type: object
    required: [image]
    properties:
      image: {$ref: "app:schema.yaml#/properties/spec/properties/image"}
      replicas: {$ref: "common:types.yaml#/replicas"}
      heapMiB: {type: integer, minimum: 64, default: 512}
