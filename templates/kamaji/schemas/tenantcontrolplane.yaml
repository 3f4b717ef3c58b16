# Holds today's fields and those of June 2022 (marked "Old shape"): both have one apiVersion, and none changed meaning.
description: A Kubernetes control plane that runs as a Deployment. Its own objects go to the cluster NAME.NAMESPACE.
type: object
required: [spec]
properties:
  spec:
    type: object
    required: [controlPlane, kubernetes]
    x-kubernetes-validations:
      - rule: "!has(oldSelf.dataStore) || has(self.dataStore)"
        message: "`dataStore` cannot be removed once it is set"
      - rule: "!has(oldSelf.dataStoreSchema) || (has(self.dataStoreSchema) && self.dataStoreSchema == oldSelf.dataStoreSchema)"
        message: "`dataStoreSchema` cannot change once it is set, since the tenant's state would stay behind"
        fieldPath: .dataStoreSchema
      - rule: "!has(oldSelf.dataStoreUsername) || (has(self.dataStoreUsername) && self.dataStoreUsername == oldSelf.dataStoreUsername)"
        message: "`dataStoreUsername` cannot change once it is set"
        fieldPath: .dataStoreUsername
      - rule: >-
          self.controlPlane.service.serviceType != 'LoadBalancer' || oldSelf.controlPlane.service.serviceType != 'LoadBalancer'
          || has(self.networkProfile.loadBalancerClass) == has(oldSelf.networkProfile.loadBalancerClass)
        message: a LoadBalancer Service cannot gain or lose its `loadBalancerClass`
        fieldPath: .networkProfile.loadBalancerClass
    properties:
      kubernetes:
        type: object
        required: [version, kubelet]
        properties:
          version:
            description: The Kubernetes version, such as v1.34.3. It is the images' tag.
            type: string
            pattern: ^v?1\.(0|[1-9][0-9]{0,2})\.(0|[1-9][0-9]{0,2})(-[0-9A-Za-z.-]+)?$
            x-kubernetes-validations:
              - rule: int(self.split('.')[1]) >= int(oldSelf.split('.')[1])
                message: a control plane cannot go back to an earlier minor version
              - rule: int(self.split('.')[1]) <= int(oldSelf.split('.')[1]) + 1
                message: a control plane cannot skip a minor version
          admissionControllers:
            description: The admission plugins to enable, beside the API server's own defaults.
            type: array
            default: [CertificateApproval, CertificateSigning, CertificateSubjectRestriction, DefaultIngressClass,
              DefaultStorageClass, DefaultTolerationSeconds, LimitRanger, MutatingAdmissionWebhook, NamespaceLifecycle,
              PersistentVolumeClaimResize, Priority, ResourceQuota, RuntimeClass, ServiceAccount,
              StorageObjectInUseProtection, TaintNodesByCondition, ValidatingAdmissionWebhook]
            items:
              type: string
              enum: [AlwaysAdmit, AlwaysDeny, AlwaysPullImages, CertificateApproval, CertificateSigning,
                CertificateSubjectRestriction, DefaultIngressClass, DefaultStorageClass, DefaultTolerationSeconds,
                DenyEscalatingExec, DenyExecOnPrivileged, DenyServiceExternalIPs, EventRateLimit,
                ExtendedResourceToleration, ImagePolicyWebhook, LimitPodHardAntiAffinityTopology, LimitRanger,
                MutatingAdmissionWebhook, NamespaceAutoProvision, NamespaceExists, NamespaceLifecycle, NodeRestriction,
                OwnerReferencesPermissionEnforcement, PersistentVolumeClaimResize, PersistentVolumeLabel,
                PodNodeSelector, PodSecurity, PodSecurityPolicy, PodTolerationRestriction, Priority, ResourceQuota,
                RuntimeClass, SecurityContextDeny, ServiceAccount, StorageObjectInUseProtection, TaintNodesByCondition,
                ValidatingAdmissionWebhook]
          kubelet:
            description: What joining nodes are told. May be {}.
            type: object
            properties:
              cgroupfs:
                description: The kubelet's cgroup driver.
                type: string
                enum: [systemd, cgroupfs]
                default: systemd
              preferredAddressTypes:
                description: Which of a node's addresses the API server tries, in order.
                type: array
                minItems: 1
                x-kubernetes-list-type: set
                default: [InternalIP, ExternalIP, Hostname]
                items: {type: string, enum: [Hostname, InternalIP, ExternalIP, InternalDNS, ExternalDNS]}
              configurationJSONPatches:
                description: A JSON Patch of the KubeletConfiguration. Replacing a missing key adds it.
                type: array
                items:
                  type: object
                  required: [op, path]
                  properties:
                    op: {type: string, enum: [add, remove, replace, move, copy, test]}
                    path: {type: string, pattern: ^/}
                    from: {type: string, pattern: ^/}
                    value: {x-kubernetes-preserve-unknown-fields: true}

      networkProfile:
        description: How the control plane is reached, and the tenant's own networks.
        type: object
        default: {}
        properties:
          address:
            description: Where the Service is reached; observed if unset. A host name needs `advertiseAddress`.
            type: string
          advertiseAddress:
            description: The IP that the tenant's nodes and pods use, if it is not `address`.
            type: string
          port:
            description: The API server's port; 6443 if unset. On a NodePort Service, setting it pins the node port.
            $ref: "#/definitions/port"
          certSANs:
            description: More names and IPs for the API server's certificate.
            type: array
            items: {type: string}
          allowAddressAsExternalIP:
            description: Makes `address` an external IP of a ClusterIP or NodePort Service.
            type: boolean
          loadBalancerClass:
            description: For a LoadBalancer Service only.
            type: string
            minLength: 1
            x-kubernetes-validations: [{rule: self == oldSelf, message: the class of a load balancer cannot change}]
          loadBalancerSourceRanges:
            description: For a LoadBalancer Service only.
            type: array
            maxItems: 16
            items: {type: string, format: cidr}
          serviceCidrs:
            description: The tenant's Service networks, one per family. The first has the advertised address's family.
            $ref: "#/definitions/cidrs"
          podCidrs:
            description: The tenant's pod networks, one per family.
            $ref: "#/definitions/cidrs"
          serviceCidr: {description: Used if `serviceCidrs` is unset; 10.96.0.0/16 if both are., type: string}
          podCidr: {description: Used if `podCidrs` is unset; 10.244.0.0/16 if both are., type: string}
          dnsServiceIPs:
            description: The addresses of the tenant's DNS. If unset, .10 or ::10 of each Service network.
            type: array
            maxItems: 8
            items: {type: string}
          clusterDomain:
            description: The tenant's DNS domain.
            type: string
            default: cluster.local
            x-kubernetes-validations: [{rule: self == oldSelf, message: a tenant's DNS domain cannot change}]
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+$
          domain:
            description: >-
              Old shape. Adds NAME.DOMAIN to the certificate, makes NAME.NAMESPACE.DOMAIN the Ingress's default host,
              and makes `address` the Service's loadBalancerIP.
            $ref: "#/definitions/dnsName"

      controlPlane:
        type: object
        required: [service]
        properties:
          service:
            description: The Service in front of the API server.
            type: object
            required: [serviceType]
            properties:
              serviceType: {$ref: "#/definitions/serviceType"}
              additionalMetadata: {$ref: "#/definitions/metadata"}
              allocateLoadBalancerNodePorts: {description: For a LoadBalancer Service only; true if unset., type: boolean}
              additionalPorts:
                description: Follow the built-in ports.
                type: array
                items:
                  type: object
                  required: [name, port, targetPort]
                  properties:
                    name: {type: string}
                    port: {$ref: "#/definitions/port"}
                    targetPort: {x-kubernetes-int-or-string: true}
                    protocol: {type: string, enum: [TCP, UDP, SCTP], default: TCP}
                    appProtocol: {type: string}
          ingress:
            description: An Ingress to the API server. Your annotations must make it pass TLS through.
            type: object
            properties:
              enabled: {description: Old shape. False means no Ingress., type: boolean}
              hostname: {description: "HOST or HOST:PORT; the port is networkProfile.port if unset.", type: string}
              ingressClassName: {type: string}
              additionalMetadata: {$ref: "#/definitions/metadata"}
          gateway:
            description: TLSRoutes to the API server and to Konnectivity.
            type: object
            required: [hostname, parentRefs]
            properties:
              hostname: {description: "HOST or HOST:PORT; the port is networkProfile.port if unset.", type: string, minLength: 1}
              additionalMetadata: {$ref: "#/definitions/metadata"}
              parentRefs:
                description: The Gateways to attach to.
                type: array
                minItems: 1
                items:
                  type: object
                  required: [name]
                  properties:
                    group: {type: string, maxLength: 253, default: gateway.networking.k8s.io}
                    kind: {type: string, minLength: 1, maxLength: 63, default: Gateway}
                    name: {type: string, minLength: 1, maxLength: 253}
                    namespace: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
                    port: {$ref: "#/definitions/port"}
                    sectionName: {$ref: "#/definitions/dnsName"}
          deployment:
            description: The Deployment that runs the control plane.
            type: object
            default: {}
            properties:
              replicas: {type: integer, format: int32, minimum: 0, default: 2}
              strategy:
                description: If unset, all new pods start before any old one stops.
                $ref: io.k8s.api.apps.v1.DeploymentStrategy
              registrySettings:
                description: An image is REGISTRY/IMAGE:VERSION, followed by `tagSuffix`.
                type: object
                default: {}
                properties:
                  registry: {type: string, minLength: 1, default: registry.k8s.io}
                  apiServerImage: {type: string, minLength: 1, default: kube-apiserver}
                  controllerManagerImage: {type: string, minLength: 1, default: kube-controller-manager}
                  schedulerImage: {type: string, minLength: 1, default: kube-scheduler}
                  tagSuffix: {type: string, default: ""}
              additionalMetadata: {$ref: "#/definitions/metadata"}
              podAdditionalMetadata: {$ref: "#/definitions/metadata"}
              serviceAccountName: {type: string, default: default}
              automountServiceAccountToken: {type: boolean}
              runtimeClassName: {type: string}
              nodeSelector: {type: object, additionalProperties: {type: string}}
              tolerations: {type: array, items: {$ref: io.k8s.api.core.v1.Toleration}}
              affinity: {$ref: io.k8s.api.core.v1.Affinity}
              topologySpreadConstraints:
                description: One without `labelSelector` selects this control plane's pods.
                type: array
                items: {$ref: io.k8s.api.core.v1.TopologySpreadConstraint}
              podSecurityContext: {$ref: io.k8s.api.core.v1.PodSecurityContext}
              additionalInitContainers:
                description: Run before the pack's. One named `chmod` gives that init container its image.
                type: array
                items: {$ref: io.k8s.api.core.v1.Container}
              additionalContainers:
                description: Precede the pack's. One named `kine` gives that container its image.
                type: array
                items: {$ref: io.k8s.api.core.v1.Container}
              additionalVolumes: {type: array, items: {$ref: io.k8s.api.core.v1.Volume}}
              additionalVolumeMounts:
                type: object
                properties:
                  apiServer: {$ref: "#/definitions/mounts"}
                  controllerManager: {$ref: "#/definitions/mounts"}
                  scheduler: {$ref: "#/definitions/mounts"}
              containerSecurityContexts:
                type: object
                properties:
                  apiServer: {$ref: io.k8s.api.core.v1.SecurityContext}
                  controllerManager: {$ref: io.k8s.api.core.v1.SecurityContext}
                  scheduler: {$ref: io.k8s.api.core.v1.SecurityContext}
              resources:
                type: object
                properties:
                  apiServer: {$ref: io.k8s.api.core.v1.ResourceRequirements}
                  controllerManager: {$ref: io.k8s.api.core.v1.ResourceRequirements}
                  scheduler: {$ref: io.k8s.api.core.v1.ResourceRequirements}
                  kine: {$ref: io.k8s.api.core.v1.ResourceRequirements}
              extraArgs:
                description: More flags, each written --NAME=VALUE. One that is dropped gets a warning.
                type: object
                properties:
                  apiServer: {type: array, items: {type: string}}
                  controllerManager: {type: array, items: {type: string}}
                  scheduler: {type: array, items: {type: string}}
                  kine: {type: array, items: {type: string}}
              probes:
                description: Timings for all three components, which each may override field by field.
                type: object
                properties:
                  liveness: {$ref: "#/definitions/probe"}
                  readiness: {$ref: "#/definitions/readinessProbe"}
                  startup: {$ref: "#/definitions/probe"}
                  apiServer: {$ref: "#/definitions/probes"}
                  controllerManager: {$ref: "#/definitions/probes"}
                  scheduler: {$ref: "#/definitions/probes"}

      addons:
        description: An addon is on when its key holds an object, even {}, and off when it is absent or null.
        type: object
        properties:
          coreDNS: {$ref: "#/definitions/addon"}
          kubeProxy: {$ref: "#/definitions/addon"}
          konnectivity:
            # No defaults here: they would make every resource look like today's shape.
            description: Carries the API server's traffic to nodes and pods, through agents that dial in.
            type: object
            x-kubernetes-validations:
              - rule: >-
                  has(self.proxyPort) || has(self.server) || has(self.agent) || !(has(self.proxyHost)
                  || has(self.serviceType) || has(self.allowAddressAsExternalIP) || has(self.version)
                  || has(self.serverImage) || has(self.agentImage))
                message: "`proxyPort` is required with the flat Konnectivity fields; it has no default"
              - rule: >-
                  !(has(self.server) || has(self.agent)) || !(has(self.proxyPort) || has(self.proxyHost)
                  || has(self.serviceType) || has(self.allowAddressAsExternalIP) || has(self.version)
                  || has(self.serverImage) || has(self.agentImage))
                message: "`server` and `agent` cannot be mixed with `proxyPort` and the other flat fields; use one shape"
            properties:
              server:
                type: object
                required: [port]
                properties:
                  port:
                    description: The port that agents dial; 8132 if `server` is unset. Pins the node port.
                    $ref: "#/definitions/port"
                  image: {description: Without a tag., type: string}
                  version: {description: The image's tag; v0.MINOR.0 if unset., type: string}
                  extraArgs: {type: array, items: {type: string}}
                  resources: {$ref: io.k8s.api.core.v1.ResourceRequirements}
                  securityContext: {$ref: io.k8s.api.core.v1.SecurityContext}
              agent:
                type: object
                x-kubernetes-validations:
                  - rule: "!has(self.replicas) || (has(self.mode) && self.mode == 'Deployment') == (self.replicas > 0)"
                    fieldPath: .replicas
                    message: "`replicas` must be 0 or unset for a DaemonSet, and above 0 or unset for a Deployment"
                properties:
                  mode: {description: DaemonSet if unset., type: string, enum: [DaemonSet, Deployment]}
                  replicas: {type: integer, format: int32, minimum: 0}
                  image: {description: Without a tag., type: string}
                  version: {description: The image's tag; v0.MINOR.0 if unset., type: string}
                  extraArgs: {type: array, items: {type: string}}
                  hostNetwork: {type: boolean}
                  tolerations:
                    description: CriticalAddonsOnly if unset.
                    type: array
                    items: {$ref: io.k8s.api.core.v1.Toleration}
              proxyPort:
                description: Old shape. The port that agents dial.
                $ref: "#/definitions/port"
              proxyHost: {description: Old shape. The IP or host name that agents dial., type: string}
              serviceType:
                description: Old shape. Gives Konnectivity a Service of its own.
                $ref: "#/definitions/serviceType"
              allowAddressAsExternalIP: {description: Old shape. Makes the agents' host an external IP of that Service., type: boolean}
              version: {description: Old shape. The tag of both images; v0.0.31 if unset., type: string}
              serverImage: {description: Old shape. Without a tag., type: string}
              agentImage: {description: Old shape. Without a tag., type: string}

      dataStore:
        description: The name of a declared DataStore; the value `dataStore` if unset. Changing it moves no data.
        type: string
      dataStoreSchema:
        description: The etcd prefix, database or bucket; NAMESPACE_NAME if unset. Changing it moves no data.
        $ref: "#/definitions/storageName"
      dataStoreUsername:
        description: The etcd user; NAMESPACE_NAME if unset. With kine it has no effect, as the user is in a Secret.
        $ref: "#/definitions/storageName"
      dataStoreOverrides:
        description: Keeps single resources in other etcd stores, which must accept the main store's client certificate.
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [resource]
        items:
          type: object
          required: [resource, dataStore]
          properties:
            resource: {description: "GROUP/RESOURCE, such as /events.", type: string, pattern: "^[a-z0-9.-]*/[a-z0-9]+$"}
            dataStore: {type: string, minLength: 1}
      writePermissions:
        description: Each must be false. Blocking writes takes a webhook that the operator serves.
        type: object
        properties:
          blockCreation: {type: boolean}
          blockUpdate: {type: boolean}
          blockDeletion: {type: boolean}

definitions:
  port: {type: integer, minimum: 1, maximum: 65535}
  serviceType: {type: string, enum: [ClusterIP, NodePort, LoadBalancer]}
  cidrs: {type: array, minItems: 1, maxItems: 2, items: {type: string, format: cidr}}
  mounts: {type: array, items: {$ref: io.k8s.api.core.v1.VolumeMount}}
  dnsName:
    type: string
    maxLength: 253
    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
  # No slash, or one tenant's etcd prefix could lie inside another's.
  storageName: {type: string, pattern: "^([A-Za-z0-9_][A-Za-z0-9_.-]*)?$"}
  metadata:
    type: object
    properties:
      labels: {type: object, additionalProperties: {type: string}}
      annotations: {type: object, additionalProperties: {type: string}}
  addon:
    type: object
    properties:
      imageRepository: {description: Replaces what precedes the image's last slash., type: string}
      imageTag: {type: string}
  probes:
    type: object
    properties:
      liveness: {$ref: "#/definitions/probe"}
      readiness: {$ref: "#/definitions/readinessProbe"}
      startup: {$ref: "#/definitions/probe"}
  readinessProbe:
    type: object
    properties:
      initialDelaySeconds: {type: integer, format: int32, minimum: 0}
      timeoutSeconds: {type: integer, format: int32, minimum: 1}
      periodSeconds: {type: integer, format: int32, minimum: 1}
      failureThreshold: {type: integer, format: int32, minimum: 1}
      successThreshold: {type: integer, format: int32, minimum: 1}
  probe:
    type: object
    properties:
      initialDelaySeconds: {type: integer, format: int32, minimum: 0}
      timeoutSeconds: {type: integer, format: int32, minimum: 1}
      periodSeconds: {type: integer, format: int32, minimum: 1}
      failureThreshold: {type: integer, format: int32, minimum: 1}
      successThreshold: {description: Kubernetes allows only 1., type: integer, minimum: 1, maximum: 1}
