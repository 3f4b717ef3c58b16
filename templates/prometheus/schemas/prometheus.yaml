description: A Prometheus server.
type: object
required: [spec]
$defs:
  selector: {$ref: io.k8s.apimachinery.pkg.apis.meta.v1.LabelSelector}
  metadata:
    type: object
    properties:
      labels: {description: Its labels., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
      annotations: {description: Its annotations., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
  containers: {type: array, items: {$ref: io.k8s.api.core.v1.Container}, x-opless-overlay: true}
properties:
  spec:
    type: object
    properties:
      serviceMonitorSelector: {description: The ServiceMonitors to take. By default none., $ref: "#/$defs/selector"}
      serviceMonitorNamespaceSelector: {description: Where they are. By default in this namespace., $ref: "#/$defs/selector"}
      podMonitorSelector: {description: The PodMonitors to take. By default none., $ref: "#/$defs/selector"}
      podMonitorNamespaceSelector: {description: Where they are. By default in this namespace., $ref: "#/$defs/selector"}
      ruleSelector: {description: The PrometheusRules to take. By default none., $ref: "#/$defs/selector"}
      ruleNamespaceSelector: {description: Where they are. By default in this namespace., $ref: "#/$defs/selector"}
      probeSelector: {description: It is an error if this selects one of the project's Probes., $ref: "#/$defs/selector"}
      probeNamespaceSelector: {description: Where they are. By default in this namespace., $ref: "#/$defs/selector"}
      scrapeConfigSelector: {description: It is an error if this selects one of the project's ScrapeConfigs., $ref: "#/$defs/selector"}
      scrapeConfigNamespaceSelector: {description: Where they are. By default in this namespace., $ref: "#/$defs/selector"}
      ignoreNamespaceSelectors: {description: Keeps each monitor to its own namespace., type: boolean}
      serviceDiscoveryRole: {description: How a Service's pods are found., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/role", default: Endpoints}
      podTargetLabels: {description: Labels to copy from every scraped pod., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/strings"}
      scrapeInterval: {description: The time between scrapes., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration", default: 30s}
      scrapeTimeout: {description: The time that one may take., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
      evaluationInterval: {description: The time between runs of the rules., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration", default: 30s}
      externalLabels: {description: Added to all that leaves the server., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
      additionalScrapeConfigs: {description: A key of a Secret with a list of more jobs., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/key"}
      alerting:
        type: object
        required: [alertmanagers]
        properties:
          alertmanagers:
            description: Where alerts go.
            type: array
            items:
              type: object
              required: [name, port]
              properties:
                name: {description: The name of its Service., type: string, minLength: 1}
                namespace: {description: By default this one., type: string, minLength: 1}
                port: {description: The name of the Service's port or the number of the pod's., x-kubernetes-int-or-string: true}
                scheme: {description: By default http., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/scheme"}
                pathPrefix: {description: What its paths start with., type: string}
                timeout: {description: The time that sending may take., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
                apiVersion: {description: Its API., type: string, enum: [v2, V2]}
                tlsConfig: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/tlsConfig"}
                authorization: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/authorization"}
                basicAuth: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/basicAuth"}
                bearerTokenFile: {description: A token as a file in the pod., type: string}
                proxyUrl: {description: A proxy to send through., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/url"}
      remoteWrite:
        description: Where samples go too.
        type: array
        items:
          type: object
          required: [url]
          properties:
            url: {description: The address., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/url"}
            name: {description: Its name in metrics., type: string}
            remoteTimeout: {description: The time that a request may take., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
            headers: {description: Sent with each request., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
            writeRelabelConfigs: {description: Change or drop samples., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/relabelings"}
            oauth2: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/oauth2"}
            tlsConfig: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/tlsConfig"}
            authorization: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/authorization"}
            basicAuth: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/basicAuth"}
            bearerTokenFile: {description: A token as a file in the pod., type: string}
            proxyUrl: {description: A proxy to send through., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/url"}

      version:
        description: The release of Prometheus. State it with `image` too.
        type: string
        pattern: ^v?[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}(-[-0-9A-Za-z.]+)?$
        default: v3.13.2
      retention: {description: How long samples are kept. 24h if no size is set either., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/duration"}
      retentionSize: {description: The most that is kept., type: string, pattern: '^(0|([0-9]*[.])?[0-9]+([KMGTEP]i?)?B)$'}
      walCompression: {description: Compresses the write-ahead log., type: boolean}
      externalUrl: {description: The address under which people reach it., type: string}
      routePrefix: {description: What its paths start with., type: string, pattern: "^/[-\\w./]*$", default: /}
      logLevel: {description: By default info., type: string, enum: [debug, info, warn, error]}
      logFormat: {description: By default logfmt., type: string, enum: [logfmt, json]}
      enableAdminAPI: {description: Lets any client delete data., type: boolean}
      enableRemoteWriteReceiver: {description: Lets any client write samples., type: boolean}
      enableFeatures: {description: Prometheus's feature flags., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/strings"}
      additionalArgs:
        description: More flags. Each replaces the pack's flag of that name.
        type: array
        items:
          type: object
          required: [name]
          properties:
            name: {description: Without its dashes., type: string, pattern: "^[a-z][-\\w.]*$"}
            value: {description: Left out for a switch., type: string}

      replicas: {description: The pods of each shard., type: integer, format: int32, minimum: 0, default: 1}
      shards: {description: The StatefulSets that divide the targets., type: integer, minimum: 1, maximum: 1000, default: 1}
      image: {description: The whole name of the image., type: string, minLength: 1}
      imagePullPolicy: {description: For all of the pack's containers., type: string, enum: [Always, Never, IfNotPresent]}
      portName: {description: The name of port 9090., type: string, default: web}
      serviceName: {description: A headless Service of your own to use in place of prometheus-operated., type: string}
      minReadySeconds: {description: How long a new pod must be ready., type: integer, format: int32, minimum: 0}
      podMetadata: {description: For the pods., $ref: "#/$defs/metadata"}
      resources: {description: Of the container `prometheus`., $ref: io.k8s.api.core.v1.ResourceRequirements}
      secrets: {description: Each is mounted at /etc/prometheus/secrets/NAME., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/strings"}
      configMaps: {description: Each is mounted at /etc/prometheus/configmaps/NAME., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/strings"}
      volumeMounts: {description: For the container `prometheus`., type: array, items: {$ref: io.k8s.api.core.v1.VolumeMount}}
      containers: {description: Merged over `prometheus` and `config-reloader`., $ref: "#/$defs/containers"}
      initContainers: {description: Merged over `init-config-reloader`., $ref: "#/$defs/containers"}
      storage:
        description: Where samples are kept. Without it they are lost with the pod.
        type: object
        properties:
          emptyDir: {description: A folder that goes with the pod., $ref: io.k8s.api.core.v1.EmptyDirVolumeSource}
          ephemeral: {description: A claim that goes with the pod., $ref: io.k8s.api.core.v1.EphemeralVolumeSource}
          disableMountSubPath: {description: Uses the top of the volume in place of prometheus-db., type: boolean}
          volumeClaimTemplate:
            description: A claim that stays.
            type: object
            properties:
              apiVersion: {description: Has no effect., type: string, x-opless-unread: true}
              kind: {description: Has no effect., type: string, x-opless-unread: true}
              metadata:
                type: object
                properties:
                  name: {description: By default prometheus-NAME-db., type: string}
                  labels: {description: Its labels., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
                  annotations: {description: Its annotations., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
              spec: {description: By default it is ReadWriteOnce., $ref: io.k8s.api.core.v1.PersistentVolumeClaimSpec}
      persistentVolumeClaimRetentionPolicy:
        description: As in a StatefulSet.
        $ref: io.k8s.api.apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy
      serviceAccountName: {description: As in a pod. It needs the rights to find targets., type: string}
      priorityClassName: {description: As in a pod., type: string}
      nodeSelector: {description: As in a pod., $ref: "prometheus:schemas/servicemonitor.yaml#/definitions/labels"}
      affinity: {description: As in a pod., $ref: io.k8s.api.core.v1.Affinity}
      securityContext: {description: As in a pod., $ref: io.k8s.api.core.v1.PodSecurityContext}
      tolerations: {description: As in a pod., type: array, items: {$ref: io.k8s.api.core.v1.Toleration}}
      topologySpreadConstraints: {description: As in a pod., type: array, items: {$ref: io.k8s.api.core.v1.TopologySpreadConstraint}}
      imagePullSecrets: {description: As in a pod., type: array, items: {$ref: io.k8s.api.core.v1.LocalObjectReference}}
      volumes: {description: As in a pod., type: array, items: {$ref: io.k8s.api.core.v1.Volume}}

      thanos:
        x-opless-unsupported: the pack has no Thanos sidecar. Add it under `containers`, and its flags under `additionalArgs`
      scrapeClasses: {$ref: "prometheus:schemas/servicemonitor.yaml#/definitions/scrapeClass"}
      web:
        x-opless-unsupported: the probes and the reloader speak plain HTTP. Put TLS and logins in a proxy
