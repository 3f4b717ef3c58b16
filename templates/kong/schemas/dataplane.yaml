description: A Kong Gateway without a database.
type: object
required: [spec]
properties:
  spec:
    type: object
    properties:
      deployment:
        description: The Deployment that runs Kong.
        type: object
        default: {}
        x-kubernetes-validations:
          - rule: "!has(self.replicas) || !has(self.scaling)"
            fieldPath: .replicas
            message: "`replicas` and `scaling` exclude each other; remove one"
        properties:
          podTemplateSpec:
            description: Merged over the pack's pod. It must give the container `proxy` an image.
            $ref: io.k8s.api.core.v1.PodTemplateSpec
            x-opless-overlay: true
          replicas:
            description: A fixed number of pods. One, if neither this nor `scaling` is set.
            type: integer
            format: int32
            minimum: 0
          scaling:
            description: Leaves the number of pods to an autoscaler.
            type: object
            properties:
              horizontal:
                description: Becomes a HorizontalPodAutoscaler.
                type: object
                required: [maxReplicas]
                x-kubernetes-validations:
                  - rule: "!has(self.minReplicas) || self.minReplicas <= self.maxReplicas"
                    fieldPath: .minReplicas
                    message: "`minReplicas` must not exceed `maxReplicas`"
                properties:
                  minReplicas: {description: The fewest pods., type: integer, format: int32, minimum: 1}
                  maxReplicas: {description: The most pods., type: integer, format: int32, minimum: 1}
                  metrics:
                    description: What to scale by. Kubernetes aims at 80% CPU without it.
                    type: array
                    items: {$ref: io.k8s.api.autoscaling.v2.MetricSpec}
                  behavior:
                    description: How fast to scale in each direction.
                    $ref: io.k8s.api.autoscaling.v2.HorizontalPodAutoscalerBehavior
          labels:
            description: Put on the Deployment alone. The pack's own labels win.
            type: object
            additionalProperties: {type: string}
          annotations:
            description: Put on the Deployment alone.
            type: object
            additionalProperties: {type: string}
          hardened:
            description: Runs Kong as a user that is not root, on a read-only file system.
            type: string
            enum: [enabled, disabled]
          rollout:
            x-opless-unsupported: >-
              a blue/green rollout needs the previous spec. Declare two DataPlanes and switch with the annotation
              gateway-operator.konghq.com/service-selector-override, or use Argo Rollouts
      network:
        description: How Kong is reached.
        type: object
        default: {}
        properties:
          services:
            type: object
            default: {}
            properties:
              ingress:
                description: The Service that takes proxy traffic.
                type: object
                default: {}
                x-kubernetes-validations:
                  - rule: "!has(self.externalTrafficPolicy) || !has(self.type) || self.type != 'ClusterIP'"
                    fieldPath: .externalTrafficPolicy
                    message: "a ClusterIP Service takes no `externalTrafficPolicy`; remove it, or use type LoadBalancer"
                properties:
                  name:
                    description: The name of the Service. A load balancer keeps its address only under its old name.
                    type: string
                  type:
                    description: The type of the Service.
                    type: string
                    enum: [LoadBalancer, NodePort, ClusterIP]
                    default: LoadBalancer
                  externalTrafficPolicy:
                    description: Local keeps the client's address. Not for a ClusterIP.
                    type: string
                    enum: [Cluster, Local]
                  internalTrafficPolicy:
                    description: Local keeps traffic from within the cluster on its node.
                    type: string
                    enum: [Cluster, Local]
                  trafficDistribution:
                    description: Which pods are preferred.
                    type: string
                    enum: [PreferSameZone, PreferSameNode]
                  labels:
                    description: Put on this Service alone. The pack's own labels win.
                    type: object
                    additionalProperties: {type: string}
                  annotations:
                    description: Put on this Service alone.
                    type: object
                    additionalProperties: {type: string}
                  ports:
                    description: Replaces the default ports, 80 and 443.
                    type: array
                    items:
                      type: object
                      required: [port]
                      properties:
                        name: {description: By default port-NUMBER., type: string}
                        port: {description: The Service's port., type: integer, minimum: 1, maximum: 65535}
                        targetPort:
                          description: The pod's port, by number or name.
                          x-kubernetes-int-or-string: true
                          minimum: 1
                          maximum: 65535
                          default: 8000
                        nodePort: {description: The port on each node. Not for a ClusterIP., type: integer, minimum: 1, maximum: 65535}
                        protocol: {description: UDP needs a listener in KONG_STREAM_LISTEN., type: string, enum: [TCP, UDP], default: TCP}
          konnectCertificate:
            x-opless-unsupported: >-
              only Kong's Enterprise operator acts on it. Declare a cert-manager Certificate, and mount its Secret
              through podTemplateSpec
      resources:
        description: Further objects for the pods.
        type: object
        properties:
          podDisruptionBudget:
            description: Becomes a PodDisruptionBudget.
            type: object
            required: [spec]
            properties:
              spec:
                type: object
                x-kubernetes-validations:
                  - rule: has(self.minAvailable) != has(self.maxUnavailable)
                    message: set exactly one of `minAvailable` and `maxUnavailable`
                properties:
                  minAvailable:
                    description: How many pods an eviction must leave, as a number or a percentage.
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    pattern: ^(100|[0-9]{1,2})%$
                  maxUnavailable:
                    description: How many pods may be down after an eviction, as a number or a percentage.
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    pattern: ^(100|[0-9]{1,2})%$
                  unhealthyPodEvictionPolicy:
                    description: When a pod that is not ready may be evicted.
                    type: string
                    enum: [IfHealthyBudget, AlwaysAllow]
      networkPolicy:
        description: An addition of opless's. Takes the place of the pack's value of this name.
        type: boolean
      keep:
        description: An addition of opless's. The names and the selector that the operator chose, to take its objects over.
        type: object
        properties:
          deployment: {description: The name of the Deployment., type: string, minLength: 1}
          adminService: {description: The name of the admin API's Service., type: string, minLength: 1}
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
            a KonnectExtension is not expanded. Set Konnect's variables and mount its certificate through
            podTemplateSpec
      pluginsToInstall:
        description: Not supported; it must be empty.
        type: array
        items:
          x-opless-unsupported: >-
            the plugin's code would have to be pulled from a registry. Build it into the image or mount it through
            podTemplateSpec, and name it in KONG_PLUGINS
