type: object
description: A stateless HTTP service.
required: [spec]
properties:
  spec:
    type: object
    required: [image]
    properties:
      image: {type: string, description: "The container image. A layer's `images` sets its tag."}
      port: {type: integer, minimum: 1024, maximum: 65535, default: 8080}
      healthPath: {type: string, pattern: ^/, default: /healthz}
      public: {type: boolean, default: false, description: Whether it has a route from outside the cluster.}
      callers:
        description: The apps of its namespace that may call it.
        type: array
        items: {type: string}
      egress:
        description: The address ranges that it may reach where egress is restricted.
        type: array
        items: {type: string, format: cidr}
      env:
        description: Environment variables.
        type: object
        default: {}
        additionalProperties: {type: string}
      secret: {type: string, description: A Secret whose keys become environment variables.}
      files:
        description: By name, the files in /etc/app. A change restarts the pods.
        type: object
        additionalProperties: {type: string}
      resources:
        description: What one pod requests. The memory is also its limit.
        type: object
        default: {}
        properties:
          cpu: {format: quantity, default: 100m}
          memory: {format: quantity, default: 128Mi}
      podTemplate:
        description: Merged over the rendered pod, for whatever has no field here.
        $ref: io.k8s.api.core.v1.PodTemplateSpec
        x-opless-overlay: true
