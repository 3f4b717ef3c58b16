type: object
required: [spec]
properties:
  spec:
    type: object
    required: [image]
    properties:
      image: {type: string, description: It must serve HTTP on port 8080.}
      command: {type: array, items: {type: string}, description: Replaces the image's own.}
      metricsPath: {type: string, default: /metrics, description: Where it serves its metrics.}
