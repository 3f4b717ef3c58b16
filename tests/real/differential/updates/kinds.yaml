# Objects to update, each with some changes that chance would seldom make. A change is a merge patch.
# Some are allowed and some are not: the API server decides.
object: {apiVersion: v1, kind: ConfigMap, data: {a: b}}
changes: [{data: {a: c}}, {immutable: true, data: {a: c}}]
---
object: {apiVersion: v1, kind: ConfigMap, immutable: true, data: {a: b}}
changes: [{data: {a: c}}, {immutable: false}, {metadata: {labels: {a: b}}}]
---
object: {apiVersion: v1, kind: Secret, stringData: {a: b}}
changes: [{stringData: {a: c}}, {type: Opaque}, {type: example.com/other}]
---
object: {apiVersion: v1, kind: Secret, immutable: true, stringData: {a: b}}
changes: [{stringData: {a: c}}]
---
object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
changes:
  - spec: {clusterIP: None}
  - spec: {ports: [{port: 81}]}
  - spec: {type: NodePort}
  - spec: {type: ExternalName, externalName: example.com}
  - spec: {sessionAffinity: ClientIP}
  - spec: {type: LoadBalancer, loadBalancerClass: example.com/a}
---
object: {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, loadBalancerClass: example.com/a, ports: [{port: 80}]}}
changes: [{spec: {loadBalancerClass: example.com/b}}]
---
object: {apiVersion: v1, kind: Service, spec: {clusterIP: None, ports: [{port: 80}]}}
changes: [{spec: {clusterIP: null}}, {spec: {clusterIP: 10.96.9.9}}, {spec: {clusterIP: null, type: LoadBalancer}}]
---
object: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: "100"}, scopes: [BestEffort]}}
changes: [{spec: {hard: {pods: "200"}}}, {spec: {scopes: [Terminating]}}]
---
object:
  apiVersion: v1
  kind: PersistentVolumeClaim
  spec: {accessModes: [ReadWriteOnce], storageClassName: a, resources: {requests: {storage: 1Gi}}}
changes:
  - spec: {accessModes: [ReadWriteMany]}
  - spec: {storageClassName: b}
  - spec: {resources: {requests: {storage: 1Mi}}}
  - spec: {resources: {requests: {storage: 2Gi}}}
  - spec: {volumeMode: Block}
  - spec: {volumeMode: Filesystem}
  - spec: {selector: {matchLabels: {a: b}}}
  - spec: {dataSource: {kind: PersistentVolumeClaim, name: other}}
---
object:
  apiVersion: v1
  kind: PersistentVolume
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: a}}
changes:
  - spec: {csi: {volumeHandle: b}}
  - spec: {csi: {controllerExpandSecretRef: {name: a, namespace: a}}}
  - spec: {volumeMode: Block}
  - spec: {capacity: {storage: 2Gi}}
  - spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}
---
object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}
changes:
  - spec: {containers: [{name: a, image: b}]}
  - spec: {containers: [{name: a, image: a, args: [x]}]}
  - spec: {activeDeadlineSeconds: 5}
  - spec: {activeDeadlineSeconds: 5, hostname: a}
  - metadata: {labels: {a: b}}
---
object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {a: b}}
    template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: a}]}}
changes:
  - spec: {selector: {matchLabels: {c: d}}}
  - spec: {template: {spec: {hostname: a}}}
  - spec: {template: {spec: {serviceAccountName: a}}}
  - spec: {template: {spec: {containers: [{name: a, image: "a:1"}]}}}
  - spec: {template: {spec: {volumes: [{name: a}]}}}
  - spec: {template: {spec: {volumes: [{name: a, secret: {secretName: a}}]}}}
  - spec: {replicas: 3}
  - spec: {strategy: {type: Recreate, rollingUpdate: null}}
  - spec: {strategy: {type: RollingUpdate}}
  - spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}
---
object:
  apiVersion: apps/v1
  kind: DaemonSet
  spec:
    selector: {matchLabels: {a: b}}
    template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: a}]}}
changes: [{spec: {selector: {matchLabels: {c: d}}}}, {spec: {updateStrategy: {type: OnDelete}}}]
---
object:
  apiVersion: apps/v1
  kind: StatefulSet
  spec:
    serviceName: a
    selector: {matchLabels: {a: b}}
    template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: a}]}}
changes:
  - spec: {selector: {matchLabels: {c: d}}}
  - spec: {serviceName: b}
  - spec: {updateStrategy: {type: OnDelete}}
  - spec: {updateStrategy: {type: RollingUpdate}}
  - spec: {podManagementPolicy: Parallel}
  - spec: {podManagementPolicy: OrderedReady}
  - spec: {replicas: 3, minReadySeconds: 5}
  - spec:
      volumeClaimTemplates:
        - {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
object:
  apiVersion: batch/v1
  kind: Job
  spec: {completions: 2, parallelism: 2, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
changes:
  - spec: {template: {spec: {containers: [{name: a, image: b}]}}}
  - spec: {completions: 3}
  - spec: {completionMode: Indexed}
  - spec: {parallelism: 1}
  - spec: {completions: null, parallelism: null}
  - spec: {suspend: true}
  - spec: {template: {spec: {nodeSelector: {a: b}}}}
  - spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [1]}}]}}
---
object:
  apiVersion: batch/v1
  kind: Job
  spec:
    completionMode: Indexed
    completions: 2
    parallelism: 2
    template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
changes: [{spec: {completions: 3, parallelism: 3}}]
---
object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: []}
changes: [{addressType: IPv6}]
---
object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a}}
changes: [{spec: {controller: example.com/b}}]
---
object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
changes: [{handler: b}]
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}
changes: [{roleRef: {name: b}}, {subjects: [{kind: Group, name: a}]}]
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: a}
changes: [{roleRef: {name: b}}]
---
object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1}
changes: [{value: 2}, {preemptionPolicy: Never}, {description: a}]
---
object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a}
changes:
  - provisioner: example.com/b
  - parameters: {a: b}
  - reclaimPolicy: Retain
  - reclaimPolicy: Delete
  - volumeBindingMode: WaitForFirstConsumer
  - allowVolumeExpansion: true
---
object:
  apiVersion: apps/v1
  kind: StatefulSet
  spec:
    replicas: 2
    selector: {matchLabels: {a: b}}
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: "a:1"}]}}
    volumeClaimTemplates:
      - {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
object:
  apiVersion: apps/v1
  kind: ReplicaSet
  spec:
    selector: {matchLabels: {a: b}}
    template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: a}]}}
changes: [{spec: {selector: {matchLabels: {c: d}}}}]
---
object:
  apiVersion: batch/v1
  kind: CronJob
  spec:
    schedule: 0 * * * *
    jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
---
object:
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 3}
changes:
  - spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}
  - spec: {metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1024Mi}}}]}
---
object: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: {matchLabels: {a: b}}}}
changes: [{spec: {minAvailable: null, maxUnavailable: 1}}]
---
object:
  apiVersion: networking.k8s.io/v1
  kind: Ingress
  spec:
    tls: [{hosts: [example.com], secretName: a}]
    rules:
      - host: example.com
        http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}
changes: [{spec: {defaultBackend: {service: {name: a, port: {name: http}}}}}]
---
object: {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: a}]}
changes: [{automountServiceAccountToken: false}, {secrets: [{name: a}]}]
---
object: {apiVersion: v1, kind: Namespace}
changes: [{metadata: {labels: {a: b}}}, {metadata: {annotations: {a: b}}}]
---
object: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}}
---
object: {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
---
object: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: a}}
---
object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}
---
object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {podInfoOnMount: true}}
changes:
  - spec: {attachRequired: false}
  - spec: {volumeLifecycleModes: [Ephemeral]}
  - spec: {fsGroupPolicy: File}
---
object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: example.com, parameters: {a: b}}
---
object:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  spec:
    scope: Namespaced
    names: {kind: Thing, plural: things}
    versions:
      - &first {name: v1, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object}}}
changes:
  - spec: {scope: Cluster}
  - spec: {names: {kind: Other}}
  - spec: {versions: [{name: v2, served: true, storage: true, schema: *schema}]}
  - spec: {versions: [*first, {name: v2, served: true, storage: false, schema: *schema}]}
---
object:
  apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  spec: {version: v1, groupPriorityMinimum: 100, versionPriority: 10}
changes: [{spec: {service: {name: absent, namespace: default}, insecureSkipTLSVerify: true}}]
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  webhooks:
    - name: a.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {service: {name: absent, namespace: default}}
      rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [absents]}]
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  webhooks:
    - name: a.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {service: {name: absent, namespace: default}}
      rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [absents]}]
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  spec:
    matchConstraints:
      resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [absents]}]
    validations: [{expression: "true"}]
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  spec: {policyName: absent, validationActions: [Warn]}
