# OpenAPI v3, as in a CRD. apiVersion, kind and metadata are implied.
type: object
description: A web server behind a load balancer.
required: [spec]
properties:
  spec:
    type: object
    required: [image]
    properties:
      image: {type: string, description: The container image.}
      replicas: {type: integer, minimum: 0, default: 2, description: How many pods run.}
      port: {type: integer, minimum: 1, maximum: 65535, default: 8080, description: The port that the image listens on.}
      env:
        description: More variables for the container.
        type: array
        items: {$ref: io.k8s.api.core.v1.EnvVar}
      podTemplate:
        description: Merged over the rendered pod, for whatever has no field here.
        $ref: io.k8s.api.core.v1.PodTemplateSpec
        x-opless-overlay: true
