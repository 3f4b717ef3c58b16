description: The settings of a Kong Ingress Controller. The operator runs it within itself, and the pack as a Deployment.
type: object
required: [spec]
definitions:
  state: {type: string, enum: [enabled, disabled]}
  duration: {type: string, pattern: '^([0-9]+([.][0-9]+)?(h|m|s|ms))+$'}
  switches:
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [name]
    items:
      type: object
      required: [name, state]
      properties:
        name: {description: Its name in the operator., type: string, minLength: 1}
        state: {description: Whether it is on., $ref: "#/definitions/state"}
  filter:
    type: object
    properties:
      matchLabels:
        description: One label, with the value "true". The controller on its own takes no other filter.
        type: object
        maxProperties: 1
        additionalProperties: {type: string, enum: ["true"]}
properties:
  spec:
    type: object
    required: [dataplane, ingressClass]
    properties:
      dataplane:
        description: The Kong to configure.
        type: object
        required: [type]
        properties:
          type:
            description: Only `ref` is supported. A Gateway gives its own ControlPlane.
            type: string
            enum: [ref, managedByOwner]
          ref:
            type: object
            required: [name]
            properties:
              name: {description: The name of a DataPlane in this namespace., type: string, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
      ingressClass: {description: The class of the Ingresses that it serves., type: string, minLength: 1, maxLength: 63}
      featureGates: {description: Turns features on or off., $ref: "#/definitions/switches"}
      controllers: {description: Turns the handling of single kinds on or off., $ref: "#/definitions/switches"}
      gatewayDiscovery:
        description: How Kong's pods are found to be ready.
        type: object
        properties:
          readinessCheckInterval: {description: The time between checks., $ref: "#/definitions/duration"}
          readinessCheckTimeout: {description: The time that a check may take., $ref: "#/definitions/duration"}
      cache:
        type: object
        properties:
          initSyncDuration: {description: The wait before the first configuration is sent., $ref: "#/definitions/duration"}
      dataplaneSync:
        description: How the configuration is sent.
        type: object
        properties:
          reverseSync: {description: Sends it even if it has not changed., $ref: "#/definitions/state"}
          interval: {description: The time between rounds., $ref: "#/definitions/duration"}
          timeout: {description: The time that a round may take., $ref: "#/definitions/duration"}
      translation:
        description: How objects become Kong's configuration.
        type: object
        default: {}
        properties:
          combinedServicesFromDifferentHTTPRoutes: {description: Lets routes share a service., $ref: "#/definitions/state", default: enabled}
          drainSupport: {description: Keeps pods that are stopping with the weight 0., $ref: "#/definitions/state", default: enabled}
          fallbackConfiguration:
            type: object
            properties:
              useLastValidConfig: {description: Takes a broken object from the last valid configuration., $ref: "#/definitions/state", default: enabled}
      configDump:
        description: Serves the configuration for debugging, on port 10256 of the controller's pod.
        type: object
        properties:
          state: {description: Whether it is served., $ref: "#/definitions/state"}
          dumpSensitive: {description: Whether it includes keys and credentials., $ref: "#/definitions/state"}
      objectFilters:
        description: Limits what the controller reads.
        type: object
        properties:
          secrets: {$ref: "#/definitions/filter"}
          configMaps: {$ref: "#/definitions/filter"}
      watchNamespaces:
        description: Limits the controller, and its rights, to some namespaces.
        type: object
        required: [type]
        x-kubernetes-validations:
          - {rule: "(self.type == 'list') == has(self.list)", message: "`list` goes with the type `list`, and only with it"}
        properties:
          type: {description: "`own` is this namespace. A `list` includes it too.", type: string, enum: [all, list, own]}
          list: {description: The namespaces., type: array, items: {type: string, minLength: 1}}
      deployment:
        description: An addition of opless's. The Deployment that runs the controller.
        type: object
        properties:
          podTemplateSpec:
            description: Merged over the pack's pod, whose container is `controller`.
            $ref: io.k8s.api.core.v1.PodTemplateSpec
            x-opless-overlay: true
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
      konnect:
        x-opless-unsupported: >-
          it works only with a KonnectExtension, which is not expanded. Set the CONTROLLER_KONNECT_ variables through
          deployment.podTemplateSpec
      extensions:
        description: Not supported; it must be empty.
        type: array
        items:
          x-opless-unsupported: >-
            an extension is not expanded. Set the controller's variables through deployment.podTemplateSpec
