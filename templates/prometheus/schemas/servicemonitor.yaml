description: Services whose endpoints a Prometheus scrapes.
type: object
required: [spec]
# The pack's other schemas refer to these too.
definitions:
  duration:
    type: string
    minLength: 1
    pattern: ^(0|([0-9]+y)?([0-9]+w)?([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?)$
  url: {type: string, pattern: "^(https?|socks5h?)://[^ %]+(%[0-9A-Fa-f]{2}[^ %]*)*$"}
  limit: {type: integer, minimum: 0}
  strings: {type: array, items: {type: string}}
  labels: {type: object, additionalProperties: {type: string}}
  scheme: {type: string, enum: [http, https, HTTP, HTTPS]}
  role: {type: string, enum: [Endpoints, EndpointSlice]}
  params: {type: object, additionalProperties: {$ref: "#/definitions/strings"}}
  namespaces:
    type: object
    properties:
      any: {description: All namespaces., type: boolean}
      matchNames: {description: Only these., $ref: "#/definitions/strings"}
  attachMetadata:
    type: object
    properties:
      node: {description: Adds the labels of the pod's node. Prometheus must be able to list Nodes., type: boolean}
  key:
    type: object
    required: [key]
    properties:
      name: {description: An object in the namespace of the Prometheus., type: string, pattern: "^[-a-z0-9.]*$"}
      key: {description: One of its keys., type: string, pattern: "^[-\\w.]*$"}
      optional: {description: Has no effect., type: boolean, x-opless-unread: true}
  source:
    type: object
    maxProperties: 1
    properties:
      secret: {$ref: "#/definitions/key"}
      configMap: {$ref: "#/definitions/key"}
  tlsConfig:
    type: object
    x-kubernetes-validations:
      - rule: >-
          (has(self.certFile) || has(self.cert) && (has(self.cert.secret) || has(self.cert.configMap)))
          == (has(self.keyFile) || has(self.keySecret))
        message: a client certificate and its key go together
    properties:
      ca: {description: The CA to trust., $ref: "#/definitions/source"}
      cert: {description: The client certificate., $ref: "#/definitions/source"}
      keySecret: {description: Its key., $ref: "#/definitions/key"}
      caFile: {description: The CA as a file in the pod., type: string}
      certFile: {description: The client certificate as a file in the pod., type: string}
      keyFile: {description: Its key as a file in the pod., type: string}
      serverName: {description: The name to expect in the server's certificate., type: string}
      insecureSkipVerify: {description: Accepts any certificate., type: boolean}
  authorization:
    type: object
    required: [credentials]
    properties:
      type:
        description: The scheme of the header. By default Bearer.
        type: string
        x-kubernetes-validations:
          - {rule: "self.trim().lowerAscii() != 'basic'", message: use `basicAuth` for that}
      credentials: {description: The token., $ref: "#/definitions/key"}
  basicAuth:
    type: object
    required: [username, password]
    properties:
      username: {description: The user's name., $ref: "#/definitions/key"}
      password: {description: The password., $ref: "#/definitions/key"}
  oauth2:
    x-opless-unsupported: Prometheus cannot read a client's ID from a file. Use `authorization`
  scrapeClass:
    x-opless-unsupported: the pack has no scrape classes. Add their settings to the monitors with a patch
  relabelings:
    type: array
    items:
      type: object
      x-kubernetes-validations:
        - rule: "has(self.targetLabel) || self.action.lowerAscii() in ['keep', 'drop', 'labelmap', 'labeldrop', 'labelkeep']"
          message: this action needs `targetLabel`
        - rule: self.action.lowerAscii() != 'hashmod' || has(self.modulus)
          message: "`hashmod` needs `modulus`"
        - rule: >-
            !(self.action.lowerAscii() in ['labeldrop', 'labelkeep'])
            || !(has(self.sourceLabels) || has(self.targetLabel) || has(self.modulus)
            || has(self.separator) && self.separator != ';' || has(self.replacement) && self.replacement != '$1')
          message: this action takes only `regex`
        - rule: >-
            !(self.action.lowerAscii() in ['lowercase', 'uppercase', 'keepequal', 'dropequal'])
            || !has(self.replacement) || self.replacement == '$1'
          message: this action takes no `replacement`
        - rule: >-
            !(self.action.lowerAscii() in ['keepequal', 'dropequal'])
            || !(has(self.regex) || has(self.modulus) || has(self.separator) && self.separator != ';')
          message: this action takes only `sourceLabels` and `targetLabel`
      properties:
        action:
          description: What to do.
          type: string
          default: replace
          enum: [replace, Replace, keep, Keep, drop, Drop, hashmod, HashMod, labelmap, LabelMap, labeldrop, LabelDrop,
                 labelkeep, LabelKeep, lowercase, Lowercase, uppercase, Uppercase, keepequal, KeepEqual, dropequal, DropEqual]
        sourceLabels: {description: The labels to join., $ref: "#/definitions/strings"}
        separator: {description: What joins them., type: string}
        regex: {description: What the result must match., type: string}
        targetLabel: {description: The label to write., type: string, minLength: 1}
        replacement: {description: Its value., type: string}
        modulus: {description: For `hashmod`., type: integer, minimum: 1}
properties:
  spec:
    type: object
    required: [selector, endpoints]
    properties:
      selector: {description: The Services., $ref: io.k8s.apimachinery.pkg.apis.meta.v1.LabelSelector}
      namespaceSelector: {description: Where they are. By default in this namespace., $ref: "#/definitions/namespaces"}
      jobLabel: {description: The label of the Service that names the job., type: string}
      targetLabels: {description: Labels of the Service to copy., $ref: "#/definitions/strings"}
      serviceDiscoveryRole: {description: Replaces that of the Prometheus., $ref: "#/definitions/role"}
      podTargetLabels: {description: Labels of the pod to copy., $ref: "#/definitions/strings"}
      attachMetadata: {$ref: "#/definitions/attachMetadata"}
      sampleLimit: {description: The most samples in a scrape., $ref: "#/definitions/limit"}
      targetLimit: {description: The most targets., $ref: "#/definitions/limit"}
      labelLimit: {description: The most labels of a sample., $ref: "#/definitions/limit"}
      labelNameLengthLimit: {description: The longest name of a label., $ref: "#/definitions/limit"}
      labelValueLengthLimit: {description: The longest value of a label., $ref: "#/definitions/limit"}
      scrapeClass: {$ref: "#/definitions/scrapeClass"}
      endpoints:
        description: Each becomes a job.
        type: array
        items:
          type: object
          properties:
            port: {description: The name of the Service's port., type: string}
            bearerTokenFile: {description: A token as a file in the pod., type: string}
            targetPort: {description: The name or number of the container's port., x-kubernetes-int-or-string: true}
            path: {description: By default /metrics., type: string}
            scheme: {description: By default http., $ref: "#/definitions/scheme"}
            params: {description: The query of the URL., $ref: "#/definitions/params"}
            interval: {description: The time between scrapes., $ref: "#/definitions/duration"}
            scrapeTimeout: {description: The time that one may take., $ref: "#/definitions/duration"}
            honorLabels: {description: Lets a sample's labels win over the target's., type: boolean}
            honorTimestamps: {description: Keeps a sample's own time., type: boolean}
            followRedirects: {description: Follows HTTP redirects., type: boolean}
            filterRunning: {description: Leaves out the pods that have ended., type: boolean, default: true}
            proxyUrl: {description: A proxy to scrape through., $ref: "#/definitions/url"}
            relabelings: {description: Change or drop targets., $ref: "#/definitions/relabelings"}
            metricRelabelings: {description: Change or drop samples., $ref: "#/definitions/relabelings"}
            tlsConfig: {$ref: "#/definitions/tlsConfig"}
            authorization: {$ref: "#/definitions/authorization"}
            basicAuth: {$ref: "#/definitions/basicAuth"}
            bearerTokenSecret: {description: A token., $ref: "#/definitions/key"}
            oauth2: {$ref: "#/definitions/oauth2"}
