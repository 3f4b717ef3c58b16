# An example of each rule, and of what comes close but is valid. Each is a change, merged into `object` at `at`;
# a refused one is followed by text of its error. `offline/checks` holds opless to them, `real/differential` a real server.

- object: &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: &meta {name: web, namespace: default}
    spec:
      selector: &selector {matchLabels: {app: web}}
      template: &template
        metadata: {labels: {app: web}}
        spec:
          containers: &containers [{name: web, image: web}]
          volumes: [{name: data, emptyDir: {}}, {name: disk, persistentVolumeClaim: {claimName: disk}}, {name: spare}]
  at: /metadata
  refused:
    - [{name: Web}, "`metadata.name` must be a DNS name, not `Web`"]
    - [{name: a..b}, must be a DNS name]
    - [{name: a*254}, (254 characters)]
    - [{namespace: a.b}, "`metadata.namespace` must be a DNS label"]
    - [{labels: {a b: c}}, has a key that is not valid]
    - [{labels: {Example.com/a: c}}, has a key that is not valid]
    - [{labels: {a: b/c}}, "`metadata.labels.a` must be a label value"]
    - [{labels: {a: a*64}}, must be a label value]
    - [{annotations: {a/b/c: d}}, has a key that is not valid]
    - [{annotations: {a: a*262144}}, may hold at most 262144 bytes]
    - [{finalizers: [cleanup]}, must have a prefix]
    - [{finalizers: [orphan, foregroundDeletion]}, "when `orphan` is listed too"]
    - [{ownerReferences: [{apiVersion: a/b/c, kind: A, name: a, uid: a}]}, "must be like `v1`"]
    - - ownerReferences:
          - {apiVersion: v1, kind: A, name: a, uid: a, controller: true}
          - {apiVersion: v1, kind: A, name: b, uid: b, controller: true}
      - only one owner
  accepted:
    - {name: 1.a-b}
    - {name: a*253}
    - {labels: {a.b/C_d: "", e: a*63}, annotations: {Example.com/a: any text}, finalizers: [a.b/c, orphan]}

- object: *deployment
  at: /spec
  refused:
    - [{replicas: -1}, "`spec.replicas` must be at least 0"]
    - [{revisionHistoryLimit: -1}, must be at least 0]
    - [{minReadySeconds: 600}, "less than `progressDeadlineSeconds`"]
    - [{minReadySeconds: 9, progressDeadlineSeconds: 9}, "more than `minReadySeconds`"]
    - [{selector: {matchLabels: null}}, "`spec.selector` must not be empty"]
    - [{selector: {matchLabels: {tier: a}}}, "the label `tier`, which the pod template lacks"]
    - [{template: {metadata: {labels: {app: other}}}}, "is `other`, but the selector wants `web`"]
    - [{selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}}, does not match]
    - [{selector: {matchExpressions: [{key: tier, operator: Exists}]}}, does not match]
    - [{selector: {matchExpressions: [{key: app, operator: Is, values: [web]}]}}, "must be `In`, `NotIn`"]
    - [{selector: {matchExpressions: [{key: app, operator: Exists, values: [web]}]}}, only tests for the key]
    - [{strategy: {type: Recreate, rollingUpdate: {}}}, "when `type` is `Recreate`"]
    - [{strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}}, no pod could ever be replaced]
    - [{strategy: {rollingUpdate: {maxUnavailable: 101%}}}, at most 100%]
    - [{strategy: {rollingUpdate: {maxSurge: "1"}}}, must be a number or a percentage]
    - [{template: {spec: null}}, "needs the field `spec`"]
    - [{template: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/x: unconfined}}}}, which the pod lacks]
    - [{template: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: high}}}}, 32-bit integer]
  accepted:
    - {replicas: 0, strategy: {type: "", rollingUpdate: {maxSurge: 200%, maxUnavailable: 0}}}
    - {selector: {matchExpressions: [{key: tier, operator: NotIn, values: [a]}, {key: app, operator: In, values: [web]}]}}

- object: *deployment
  at: /spec/template/spec
  refused:
    - [{containers: []}, must not be empty]
    - [{containers: [{name: a, image: a}, {name: a, image: b}]}, is listed twice]
    - [{initContainers: [{name: web, image: a}]}, "names one of `containers` too"]
    - [{initContainers: [{name: a, image: a, readinessProbe: {tcpSocket: {port: 1}}}]}, on an init container]
    - [{ephemeralContainers: [{name: a, image: a}]}, kubectl debug]
    - [{restartPolicy: Never}, "must be `Always`"]
    - [{activeDeadlineSeconds: 5}, kept running]
    - [{serviceAccountName: A}, must be a DNS name]
    - [{hostname: a.b}, must be a DNS label]
    - [{runtimeClassName: ""}, not empty]
    - [{nodeSelector: {a: b c}}, must be a label value]
    - [{dnsPolicy: None}, "needs `dnsConfig.nameservers`"]
    - [{dnsConfig: {nameservers: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4]}}, at most 3 entries]
    - [{dnsConfig: {searches: [A]}}, must be a search domain]
    - [{dnsConfig: {options: [{value: "1"}]}}, "needs the field `name`"]
    - [{hostAliases: [{ip: 10.0.0.256}]}, must be an IP address]
    - [{hostPID: true, shareProcessNamespace: true}, "when `shareProcessNamespace` is true"]
    - [{hostUsers: false, hostIPC: true}, "when `hostUsers` is false"]
    - [{hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 2}]}]}, "must equal `containerPort`"]
    - [{os: {name: plan9}}, "must be `linux` or `windows`"]
    - [{os: {name: windows}, securityContext: {runAsUser: 1}}, in a Windows pod]
    - [{securityContext: {fsGroup: -1}}, must be between 0 and 2147483647]
    - [{securityContext: {sysctls: [{name: A, value: "1"}]}}, must be a sysctl name]
    - [{hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}, would change the node]
    - [{resourceClaims: [{name: a}]}, needs one of]
    - [{resources: {limits: {ephemeral-storage: 1Gi}}}, for a whole pod]
    - [{resources: {limits: {cpu: 1}}, containers: [{name: a, image: a, resources: {limits: {cpu: 2}}}]}, "above the pod's limit"]
    - [{tolerations: [{value: a}]}, "needs a `key`"]
    - [{tolerations: [{key: a, operator: Exists, value: a}]}, "when `operator` is `Exists`"]
    - [{tolerations: [{key: a, tolerationSeconds: 5}]}, "unless `effect` is `NoExecute`"]
    - [{topologySpreadConstraints: [{maxSkew: 0, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]}, must be at least 1]
    - [{topologySpreadConstraints: [{maxSkew: 1, minDomains: 2, topologyKey: a, whenUnsatisfiable: ScheduleAnyway}]}, minDomains]
    - [{affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}}, must not be empty]
    - [{affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101, preference: {}}]}}}, between 1 and 100]
    - - affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Gt, values: ["1", "2"]}]}]
      - exactly one value
    - [{affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, matchLabelKeys: [a]}]}}}, "without a `labelSelector`"]
  accepted:
    - {initContainers: [{name: a, image: a, restartPolicy: Always, readinessProbe: {tcpSocket: {port: 1}}}]}
    - {tolerations: [{operator: Exists, effect: ""}, {key: a, operator: ""}], serviceAccountName: "", dnsPolicy: "", restartPolicy: ""}
    - {securityContext: {sysctls: [{name: a}]}, affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}}
    - {hostAliases: [{ip: 010.0.0.1}], dnsConfig: {searches: [., _a.b_c.]}}
    - {hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 1}]}]}

- object: *deployment
  at: /spec/template/spec/volumes/2
  refused:
    - [{name: A}, must be a DNS label]
    - [{emptyDir: {}, secret: {secretName: a}}, "must not be set together with `emptyDir`"]
    - [{emptyDir: {sizeLimit: -1Gi}}, must not be negative]
    - [{secret: {}}, "needs the field `secretName`"]
    - [{configMap: {name: a, defaultMode: 644}}, must be a file mode]
    - [{configMap: {name: a, items: [{key: a, path: ..a}]}}, must be a file name inside the volume]
    - [{hostPath: {path: /a/../b}}, "a path without `..`"]
    - [{nfs: {server: a, path: b}}, must be an absolute path]
    - [{csi: {driver: a_b}}, must be a DNS name]
    - [{downwardAPI: {items: [{path: a, fieldRef: {fieldPath: status.podIP}}]}}, cannot read here]
    - [{downwardAPI: {items: [{path: a, resourceFieldRef: {resource: limits.cpu}}]}}, "needs the field `containerName`"]
    - [{downwardAPI: {items: [{path: a}]}}, needs one of]
    - [{projected: {sources: [{secret: {name: a}, configMap: {name: a}}]}}, must not be set together]
    - [{projected: {sources: [{serviceAccountToken: {path: a, expirationSeconds: 60}}]}}, between 600 and]
    - - projected: {sources: [{secret: {name: a, items: [{key: a, path: p}]}}, {configMap: {name: a, items: [{key: a, path: p}]}}]}
      - "repeats the path `p`"
    - [{ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}, "needs the field `resources`"]
  accepted:
    - {configMap: {name: a, defaultMode: 511, items: [{key: a, path: b/..c}]}}
    - {projected: {sources: [{}]}}
    - {iscsi: {targetPortal: 192.0.2.1, iqn: "iqn.2001-04.com.example:disk"}}

- object: *deployment
  at: /spec/template/spec/containers/0
  refused:
    - [{image: null}, "`spec.template.spec.containers[name=web]` needs the field `image`"]
    - [{name: a_b}, must be a DNS label]
    - [{ports: [{containerPort: 65536}]}, must be between 1 and 65535]
    - [{ports: [{containerPort: 1, name: a-name-of-16-chr}]}, must be a port name]
    - [{ports: [{containerPort: 1, name: a}, {containerPort: 2, name: a}]}, "ports[containerPort=2].name` repeats the port name `a`"]
    - [{ports: [{containerPort: 1}, {containerPort: 1, protocol: TCP}]}, is listed twice]
    - [{ports: [{containerPort: 1, hostPort: 1}, {containerPort: 2, hostPort: 1}]}, repeats the host port]
    - [{env: [{name: A}, {name: A}]}, is listed twice]
    - [{env: [{name: A=B}]}, must be a variable name]
    - [{env: [{name: A, value: a, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}, "together with `value`"]
    - [{env: [{name: A, valueFrom: {}}]}, needs one of]
    - [{env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}, cannot read here]
    - [{env: [{name: A, valueFrom: {secretKeyRef: {key: a}}}]}, "needs the field `name`"]
    - [{env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a/b}}}]}, must be a ConfigMap or Secret key]
    - [{env: [{name: A, valueFrom: {resourceFieldRef: {resource: cpu}}}]}, which a pod cannot read]
    - [{env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}]}, "must be `1m` or `1`"]
    - [{envFrom: [{configMapRef: {name: a}, secretRef: {name: a}}]}, must not be set together]
    - [{resources: {requests: {memory: 1Gi}, limits: {memory: 1000Mi}}}, "is `1Gi`, which is above its limit of `1000Mi`"]
    - [{resources: {requests: {cpu: -1}}}, must not be negative]
    - [{resources: {limits: {mem: 1Gi}}}, is no resource]
    - [{resources: {limits: {a.b/gpu: 500m}}}, must be a whole number]
    - [{resources: {requests: {a.b/gpu: 1}}}, cannot be overcommitted]
    - [{resources: {limits: {hugepages-2Mi: 2Mi}}}, "for `cpu` or `memory` beside it"]
    - [{resources: {claims: [{name: a}]}}, "names no entry of the pod's `resourceClaims`"]
    - [{readinessProbe: {periodSeconds: 5}}, "needs one of `exec`, `httpGet`, `tcpSocket` or `grpc`"]
    - [{readinessProbe: {exec: {command: [a]}, grpc: {port: 1}}}, must not be set together]
    - [{readinessProbe: {exec: {}}}, "needs the field `command`"]
    - [{readinessProbe: {httpGet: {port: "80"}}}, which is no port name]
    - [{readinessProbe: {httpGet: {port: 80, httpHeaders: [{name: "a:", value: a}]}}}, must be an HTTP header name]
    - [{readinessProbe: {grpc: {port: 1}, terminationGracePeriodSeconds: 5}}, never stops a container]
    - [{livenessProbe: {grpc: {port: 1}, successThreshold: 2}}, must be 1 in a]
    - [{livenessProbe: {grpc: {port: 1}, timeoutSeconds: -1}}, must be at least 0]
    - [{lifecycle: {preStop: {sleep: {seconds: 31}}}}, "`terminationGracePeriodSeconds` (30)"]
    - [{securityContext: {privileged: true, allowPrivilegeEscalation: false}}, "when `allowPrivilegeEscalation` is false"]
    - [{securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}, allowPrivilegeEscalation: false}}, CAP_SYS_ADMIN]
    - [{securityContext: {seccompProfile: {type: Localhost}}}, "needs the field `localhostProfile`"]
    - [{securityContext: {appArmorProfile: {type: Unconfined, localhostProfile: a}}}, "unless `type` is `Localhost`"]
    - [{securityContext: {appArmorProfile: {type: Localhost, localhostProfile: "a "}}}, white space]
    - [{securityContext: {procMount: Unmasked}}, "hostUsers: false"]
    - [{volumeMounts: [{name: gone, mountPath: /a}]}, "volumeMounts[mountPath=/a].name` is `gone`, but the pod has no such volume"]
    - [{volumeMounts: [{name: data, mountPath: /a, subPath: /b}]}, must be a relative path]
    - [{volumeMounts: [{name: data, mountPath: /a, subPath: b, subPathExpr: c}]}, "together with `subPath`"]
    - [{volumeMounts: [{name: data, mountPath: /a, mountPropagation: Bidirectional}]}, privileged container]
    - [{volumeMounts: [{name: data, mountPath: /a, recursiveReadOnly: Enabled}]}, "unless `readOnly` is true"]
    - [{volumeDevices: [{name: data, devicePath: /a}]}, "must name a `persistentVolumeClaim`"]
    - [{volumeDevices: [{name: disk, devicePath: /a}], volumeMounts: [{name: disk, mountPath: /b}]}, "in `volumeMounts` too"]
    - [{resizePolicy: [{resourceName: disk, restartPolicy: NotRequired}]}, "must be `cpu` or `memory`"]
  accepted:
    - {ports: [{containerPort: 53, hostPort: 53}, {containerPort: 53, hostPort: 53, protocol: UDP}]}
    - {imagePullPolicy: "", terminationMessagePolicy: "", ports: [{containerPort: 1}], lifecycle: {preStop: {sleep: {}}}}
    - {env: [{name: 1 a.b, value: "", valueFrom: {fieldRef: {fieldPath: "metadata.labels['a.b/c']"}}}]}
    - {resources: {requests: {cpu: 1000m, a.b/gpu: 1}, limits: {cpu: 1, a.b/gpu: "1"}}}
    - {livenessProbe: {httpGet: {port: http, scheme: "", httpHeaders: [{name: Accept}]}, successThreshold: 0}}
    - {securityContext: {capabilities: {add: [SYS_ADMIN]}, allowPrivilegeEscalation: false}}
    - {volumeMounts: [{name: data, mountPath: /a}, {name: data, mountPath: /a/}]}

- object: {apiVersion: v1, kind: Service, metadata: *meta, spec: {selector: {app: web}, ports: [{port: 80}]}}
  refused:
    - [{metadata: {name: 1a}}, must be a Service name]
    - [{spec: {type: Foo}}, "LoadBalancer, NodePort\n"]
    - [{spec: null}, "needs the field `spec`"]
    - [{spec: {ports: null}}, "needs the field `ports`"]
    - [{spec: {ports: [{port: 0}]}}, must be between 1 and 65535]
    - [{spec: {ports: [{port: 1, name: a}, {port: 2}]}}, "`spec.ports[port=2]` needs a `name`"]
    - [{spec: {ports: [{port: 1, name: a}, {port: 2, name: a}]}}, repeats the port name]
    - [{spec: {ports: [{port: 1, targetPort: a--b}]}}, must be a port name]
    - [{spec: {ports: [{port: 1, nodePort: 30001}]}}, "unless `type` is `NodePort` or `LoadBalancer`"]
    - [{spec: {type: NodePort, ports: [{port: 1, nodePort: 8080}]}}, must be in the NodePort range 30000-32767]
    - [{spec: {type: NodePort, ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2, nodePort: 30001}]}}, repeats the NodePort]
    - - spec: {type: NodePort, ports: [{name: a, port: 1, nodePort: 30001}, {name: b, port: 2, nodePort: 30001, protocol: UDP}]}
      - "for another `port`"
    - [{spec: {type: NodePort, clusterIP: None}}, "must not be `None`"]
    - [{spec: {type: ExternalName}}, "needs the field `externalName`"]
    - [{spec: {type: ExternalName, externalName: a.b, clusterIP: None}}, "when `type` is `ExternalName`"]
    - [{spec: {clusterIP: none}}, must be an IP address]
    - [{spec: {clusterIPs: [10.96.0.9]}}, "must also be given as `clusterIP`"]
    - [{spec: {clusterIP: 10.96.0.9, ipFamilies: [IPv6]}}, "is no `IPv6` address"]
    - [{spec: {ipFamilies: [IPv4, IPv6]}}, "only if `ipFamilyPolicy` is"]
    - [{spec: {externalIPs: [127.0.0.1]}}, that other machines can reach]
    - [{spec: {externalTrafficPolicy: Local}}, "or there are `externalIPs`"]
    - [{spec: {type: LoadBalancer, healthCheckNodePort: 30002}}, "unless `externalTrafficPolicy` is `Local`"]
    - - spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30002, ports: [{port: 1, nodePort: 30002}]}
      - repeats the NodePort
    - [{spec: {loadBalancerClass: a}}, "unless `type` is `LoadBalancer`"]
    - [{spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.1]}}, must be a CIDR range]
    - [{metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 10.0.0.0/8}}}, "unless `type` is `LoadBalancer`"]
    - [{spec: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 0}}}}, between 1 and 86400]
    - [{spec: {trafficDistribution: Near}}, "must be `PreferClose`"]
  accepted:
    - {spec: {clusterIP: None, ports: null}}
    - {spec: {externalTrafficPolicy: "", sessionAffinity: "", ports: [{port: 1}]}}
    - {spec: {type: ExternalName, externalName: a.b., ports: null}}
    - {spec: {type: "", externalIPs: [192.0.2.1], externalTrafficPolicy: Local, ports: [{port: 1, targetPort: 0, nodePort: 0}]}}
    - {spec: {type: NodePort, ports: [{name: a, port: 53, nodePort: 30053}, {name: b, port: 53, nodePort: 30053, protocol: UDP}]}}
    - {spec: {type: LoadBalancer, loadBalancerSourceRanges: [" 10.0.0.1/8 "]}}

- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: *meta, spec: {podSelector: {}, ingress: [{}]}}
  at: /spec/ingress/0
  refused:
    - [{ports: [{port: 0}]}, must be between 1 and 65535]
    - [{ports: [{port: 9, endPort: 8}]}, "must be at least `port`"]
    - [{ports: [{port: http, endPort: 8}]}, "unless `port` is a number"]
    - [{from: [{}]}, "needs `podSelector`, `namespaceSelector` or `ipBlock`"]
    - [{from: [{podSelector: {}, ipBlock: {cidr: 10.0.0.0/8}}]}, "together with `ipBlock`"]
    - [{from: [{ipBlock: {cidr: 10.0.0.0/33}}]}, must be a CIDR range]
    - [{from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.0/8]}}]}, must be a smaller range inside]
    - [{from: [{ipBlock: {cidr: "::/0", except: [10.0.0.0/8]}}]}, must be a smaller range inside]
    - [{from: [{podSelector: {matchExpressions: [{key: a, operator: In}]}}]}, "needs the field `values`"]
  accepted:
    - {ports: [{protocol: UDP}, {port: 8, endPort: 8}], from: [{ipBlock: {cidr: 10.1.2.3/8, except: [10.9.0.0/16]}}]}

- object: {apiVersion: apps/v1, kind: StatefulSet, metadata: *meta, spec: {selector: *selector, template: *template}}
  refused:
    - [{metadata: {name: a.b}}, must be a DNS label]
    - [{spec: {serviceName: A}}, must be a DNS label]
    - [{spec: {updateStrategy: {type: OnDelete, rollingUpdate: {}}}}, "when `type` is `OnDelete`"]
    - [{spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Keep}}}, "must be `Retain` or `Delete`"]
    - [{spec: {template: {spec: {containers: [{name: a, image: a, volumeMounts: [{name: db, mountPath: /a}]}]}}}}, no such volume]
    - [{spec: {volumeClaimTemplates: [{metadata: {name: db}, spec: {resources: {requests: {storage: 1Gi}}}}]}}, "needs the field `accessModes`"]
  accepted:
    - {spec: {podManagementPolicy: "", updateStrategy: {type: ""}}}
    - spec:
        template: {spec: {containers: [{name: a, image: a, volumeMounts: [{name: db, mountPath: /a}]}]}}
        volumeClaimTemplates: [{metadata: {name: db}, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]

- object: {apiVersion: apps/v1, kind: DaemonSet, metadata: *meta, spec: {selector: *selector, template: *template}}
  refused:
    - [{spec: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}}, "must be 0 unless `maxUnavailable` is 0"]
    - [{spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 0}}}}, no pod could ever be replaced]
  accepted:
    - {spec: {updateStrategy: {type: "", rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}
    - {spec: {updateStrategy: {type: OnDelete, rollingUpdate: {maxSurge: 1}}}}

- object: {apiVersion: apps/v1, kind: ReplicaSet, metadata: *meta, spec: {selector: *selector, template: *template}}
  refused:
    - [{spec: {template: {metadata: null}}}, which the pod template lacks]

- object: {apiVersion: v1, kind: Pod, metadata: *meta, spec: {containers: *containers}}
  refused:
    - [{spec: {containers: [{name: a}]}}, "needs the field `image`"]
    - [{spec: {activeDeadlineSeconds: 0}}, must be between 1 and]
  accepted:
    - {spec: {restartPolicy: Never, activeDeadlineSeconds: 5}}

- object: {apiVersion: batch/v1, kind: Job, metadata: *meta, spec: &job {template: {spec: {restartPolicy: Never, containers: *containers}}}}
  refused:
    - [{metadata: {name: a*64}}, at most 63 characters]
    - [{spec: {template: {spec: {restartPolicy: null}}}}, "needs the field `restartPolicy`"]
    - [{spec: {backoffLimit: -1}}, must be at least 0]
    - [{spec: {backoffLimitPerIndex: 1}}, "unless `completionMode` is `Indexed`"]
    - [{spec: {completionMode: Indexed, parallelism: 2}}, "needs the field `completions`"]
    - [{spec: {manualSelector: true}}, "needs the field `selector`"]
    - [{spec: {podFailurePolicy: {rules: []}, template: {spec: {restartPolicy: OnFailure}}}}, "`restartPolicy` is `Never`"]
  accepted:
    - {spec: {completionMode: Indexed, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}

- object: {apiVersion: batch/v1, kind: CronJob, metadata: *meta, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}
  refused:
    - [{metadata: {name: a*53}}, at most 52 characters]
    - [{spec: {schedule: "* * * *"}}, does not have five fields]
    - [{spec: {schedule: "0 0 * * 7"}}, "`7` is no weekday"]
    - [{spec: {schedule: "*/0 * * * *"}}, is no minute]
    - [{spec: {schedule: "TZ=UTC 0 0 * * *"}}, "belongs in `timeZone`"]
    - [{spec: {jobTemplate: {spec: {manualSelector: true}}}}, in a CronJob]
    - [{spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a}]}}}}}}, "needs the field `image`"]
  accepted:
    - {spec: {schedule: "*/5,7 1-5/2 ? Jan-mar SUN"}}
    - {spec: {schedule: "@every 1h", concurrencyPolicy: ""}}

- object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: *meta, spec: *claim}
  refused:
    - [{spec: {resources: {requests: {storage: 0}}}}, must be more than 0]
    - [{spec: {dataSourceRef: {kind: VolumeSnapshot, name: a}}}, "needs an `apiGroup`"]
    - [{spec: {accessModes: [ReadWriteOncePod, ReadOnlyMany]}}, "together with `ReadWriteOncePod`"]
  accepted:
    - {spec: {storageClassName: "", dataSource: {kind: VolumeSnapshot, name: a}}}

- object: {apiVersion: v1, kind: ConfigMap, metadata: *meta, data: {.a_B-1: b}}
  refused:
    - [{data: {a/b: c}}, has a key that is not valid]
    - [{binaryData: {.a_B-1: Yg==}}, "is in `data` too"]
    - [{data: {big: a*1048576}}, may hold at most 1048576 bytes]
  accepted:
    - {data: {big: a*1048575}}

- object: {apiVersion: v1, kind: Secret, metadata: *meta, stringData: {tls.crt: b}}
  refused:
    - [{type: kubernetes.io/tls}, "needs the key `tls.key`"]
    - [{type: kubernetes.io/basic-auth}, "needs the key `password`"]
    - [{type: kubernetes.io/service-account-token}, needs the annotation]
    - [{stringData: {..a: b}}, has a key that is not valid]
  accepted:
    - {type: kubernetes.io/tls, data: {tls.key: ""}}

- object: {apiVersion: v1, kind: Endpoints, metadata: *meta, subsets: [{addresses: [{ip: 10.0.0.1}]}]}
  at: /subsets/0
  refused:
    - [{addresses: [], ports: [{port: 1}]}, "needs `addresses`"]
    - [{addresses: [{ip: 169.254.0.1}]}, that other machines can reach]
    - [{addresses: [{ip: a.example}]}, must be an IP address]
    - [{ports: [{port: 1}, {port: 2}]}, "needs a `name`"]
  accepted:
    - {ports: [{port: 1, protocol: ""}]}

- object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: *meta, addressType: IPv4}
  refused:
    - [{addressType: null}, "`addressType`"]

- object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}}
  refused:
    - [{metadata: {name: Low}}, must be a DNS name]

- object: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: *meta, spec: {minAvailable: 1, selector: *selector}}
  refused:
    - [{spec: {maxUnavailable: 1}}, must not be set together]
    - [{spec: {minAvailable: 150%}}, at most 100%]

- object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: *meta
    spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 2}
  at: /spec
  refused:
    - [{minReplicas: 3}, "must be at least `minReplicas`"]
    - [{minReplicas: 0}, must be at least 1]
    - [{metrics: [{type: Resource}]}, "needs the field `resource`"]
    - [{metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization}}}]}, needs one of]
    - [{metrics: [{type: Pods, pods: {metric: {name: a}, target: {type: Value, value: 1}}}]}, "needs the field `averageValue`"]
    - [{behavior: {scaleUp: {stabilizationWindowSeconds: 3601}}}, between 0 and 3600]
    - [{behavior: {scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 0}]}}}, between 1 and 1800]
  accepted:
    - {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 150}}}]}

- object:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: *meta
    spec:
      rules: [{host: "*.example.com", http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
  refused:
    - [{spec: {rules: []}}, "needs `rules` or a `defaultBackend`"]
    - [{spec: {rules: [{host: 10.0.0.1}]}}, not an IP address]
    - [{spec: {rules: [{host: "a.example:80"}]}}, must be a host name]
    - [{spec: {defaultBackend: {service: {name: web, port: {name: a, number: 1}}}}}, must not be set together]
    - [{spec: {defaultBackend: {service: {name: web}}}}, "needs the field `port`"]
    - [{spec: {rules: [{http: {paths: [{path: a, pathType: Exact, backend: {resource: {kind: A, name: a}}}]}}]}}, "must start with `/`"]
    - [{spec: {rules: [{http: {paths: [{path: /a/../b, pathType: Prefix, backend: {resource: {kind: A, name: a}}}]}}]}}, "must have no `//`"]

- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "a:B", namespace: default}}
  refused:
    - [{metadata: {name: a%b}}, must be usable in a URL]
    - [{rules: [{resources: [pods], verbs: [get]}]}, "needs the field `apiGroups`"]
    - [{rules: [{apiGroups: [""], resources: [pods], verbs: []}]}, must not be empty]
    - [{rules: [{nonResourceURLs: [/a], verbs: [get]}]}, only a ClusterRole]

- object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: web}, roleRef: {kind: ClusterRole, name: view}}
  refused:
    - [{roleRef: {kind: Role}}, "must be `ClusterRole`"]
    - [{subjects: [{kind: ServiceAccount, name: a}]}, "needs the field `namespace`"]
    - [{subjects: [{kind: ServiceAccount, name: a, namespace: a, apiGroup: rbac.authorization.k8s.io}]}, for a ServiceAccount]
    - [{subjects: [{kind: user, name: a}]}, "must be `ServiceAccount`, `User` or `Group`"]
  accepted:
    - {subjects: [{kind: Group, name: "system:Any thing"}]}

- object: {apiVersion: v1, kind: ReplicationController, metadata: *meta, spec: {template: *template}}
  at: /spec
  refused:
    - [{template: null}, "needs the field `template`"]
    - [{template: {metadata: null}}, "needs a `selector`, or labels on its pod template"]
    - [{selector: {app: other}}, "but the selector wants `other`"]
    - [{replicas: -1}, must be at least 0]
    - [{template: {spec: {restartPolicy: Never}}}, "must be `Always`"]
    - [{template: {spec: {containers: [{name: Web, image: web}]}}}, must be a DNS label]
  accepted:
    - {selector: {app: web}}

- object: {apiVersion: v1, kind: PodTemplate, metadata: *meta, template: *template}
  refused:
    - [{template: null}, "needs the field `template`"]
    - [{template: {spec: {containers: [{name: web}]}}}, "needs the field `image`"]
  accepted:
    - {template: {spec: {restartPolicy: Never}}}

- object:
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk}
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, nfs: {server: a, path: /a}}
  refused:
    - [{spec: null}, "needs the field `spec`"]
    - [{spec: {accessModes: null}}, "needs the field `accessModes`"]
    - [{spec: {capacity: {storage: null}}}, "needs the field `storage`"]
    - [{spec: {nfs: null}}, needs a source]
    - [{spec: {hostPath: {path: /a}}}, must not be set together]
    - [{spec: {nfs: null, local: {path: /a}}}, "needs the field `nodeAffinity`"]
  accepted:
    - {spec: {claimRef: {name: a, namespace: a}, storageClassName: ""}}

- object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: web}, spec: {controller: example.com/web}}
  refused:
    - [{spec: null}, "needs the field `spec`"]
    - [{spec: {controller: null}}, "needs the field `controller`"]

- object: {apiVersion: v1, kind: Namespace, metadata: {name: web}}
  at: /metadata
  refused:
    - [{labels: {pod-security.kubernetes.io/enforce: Restricted}}, "must be `privileged`, `baseline` or `restricted`"]
    - [{labels: {pod-security.kubernetes.io/warn-version: "1.29"}}, "must be `latest` or like `v1.33`"]
  accepted:
    - {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.29}}
