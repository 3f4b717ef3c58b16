type: object
required: [spec]
properties:
  spec:
    type: object
    properties:
      replicas: {$ref: "common:types.yaml#/replicas"}
