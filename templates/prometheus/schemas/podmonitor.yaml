description: Pods that a Prometheus scrapes.
type: object
required: [spec]
properties:
  spec:
    type: object
    required: [selector]
    properties:
      selector: {description: The pods., $ref: io.k8s.apimachinery.pkg.apis.meta.v1.LabelSelector}
      namespaceSelector: {description: Where they are. By default in this namespace., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/namespaces"}
      jobLabel: {description: The label of the pod that names the job., type: string}
      podTargetLabels: {description: Labels of the pod to copy., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/strings"}
      attachMetadata: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/attachMetadata"}
      sampleLimit: {description: The most samples in a scrape., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/limit"}
      targetLimit: {description: The most targets., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/limit"}
      labelLimit: {description: The most labels of a sample., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/limit"}
      labelNameLengthLimit: {description: The longest name of a label., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/limit"}
      labelValueLengthLimit: {description: The longest value of a label., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/limit"}
      scrapeClass: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/scrapeClass"}
      podMetricsEndpoints:
        description: Each becomes a job.
        type: array
        items:
          type: object
          properties:
            port: {description: The name of the container's port., type: string}
            portNumber: {description: Its number., type: integer, minimum: 1, maximum: 65535}
            targetPort: {description: The name or number of the container's port., x-kubernetes-int-or-string: true}
            path: {description: By default /metrics., type: string}
            scheme: {description: By default http., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/scheme"}
            params: {description: The query of the URL., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/params"}
            interval: {description: The time between scrapes., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
            scrapeTimeout: {description: The time that one may take., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
            honorLabels: {description: Lets a sample's labels win over the target's., type: boolean}
            honorTimestamps: {description: Keeps a sample's own time., type: boolean}
            followRedirects: {description: Follows HTTP redirects., type: boolean}
            filterRunning: {description: Leaves out the pods that have ended., type: boolean, default: true}
            proxyUrl: {description: A proxy to scrape through., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/url"}
            relabelings: {description: Change or drop targets., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/relabelings"}
            metricRelabelings: {description: Change or drop samples., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/relabelings"}
            tlsConfig: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/tlsConfig"}
            authorization: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/authorization"}
            basicAuth: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/basicAuth"}
            bearerTokenSecret: {description: A token., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/key"}
            oauth2: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/oauth2"}
