# By type, the defaults of an API server that depend on nothing else. `{}` is a part that always exists.
ConfigMapVolumeSource: {defaultMode: 420}
Container: {resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}
ContainerPort: {protocol: TCP}
CronJobSpec: {concurrencyPolicy: Allow, failedJobsHistoryLimit: 1, successfulJobsHistoryLimit: 3, suspend: false}
DaemonSetSpec: {revisionHistoryLimit: 10, updateStrategy: {}}
DaemonSetUpdateStrategy: {type: RollingUpdate}
DeploymentSpec: {progressDeadlineSeconds: 600, replicas: 1, revisionHistoryLimit: 10, strategy: {}}
DeploymentStrategy: {type: RollingUpdate}
DownwardAPIVolumeSource: {defaultMode: 420}
EndpointPort: {protocol: TCP}
GRPCAction: {service: ""}
HTTPGetAction: {path: /, scheme: HTTP}
HorizontalPodAutoscalerSpec:
  minReplicas: 1
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
HostPathVolumeSource: {type: ""}
Ingress: {spec: {}}
JobTemplateSpec: {metadata: {}}
Namespace: {spec: {}}
NamespaceSpec: {finalizers: [kubernetes]}
NetworkPolicy: {spec: {}}
NetworkPolicyPort: {protocol: TCP}
NetworkPolicySpec: {podSelector: {}}
ObjectFieldSelector: {apiVersion: v1}
PersistentVolumeClaimSpec: {volumeMode: Filesystem}
PersistentVolumeClaimTemplate: {metadata: {}}
PersistentVolumeSpec: {persistentVolumeReclaimPolicy: Retain, volumeMode: Filesystem}
PodSpec:
  dnsPolicy: ClusterFirst
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  terminationGracePeriodSeconds: 30
PodTemplateSpec: {metadata: {}}
Probe: {failureThreshold: 3, periodSeconds: 10, successThreshold: 1, timeoutSeconds: 1}
ProjectedVolumeSource: {defaultMode: 420}
ReplicaSetSpec: {replicas: 1}
ReplicationControllerSpec: {replicas: 1}
ResourceFieldSelector: {divisor: "0"}
RoleRef: {apiGroup: rbac.authorization.k8s.io}
RollingUpdateDaemonSet: {maxSurge: 0, maxUnavailable: 1}
RollingUpdateDeployment: {maxSurge: 25%, maxUnavailable: 25%}
RollingUpdateStatefulSetStrategy: {partition: 0}
Secret: {type: Opaque}
SecretVolumeSource: {defaultMode: 420}
ServiceAccountTokenProjection: {expirationSeconds: 3600}
ServicePort: {protocol: TCP}
ServiceSpec: {sessionAffinity: None, type: ClusterIP}
StatefulSetPersistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
StatefulSetSpec:
  persistentVolumeClaimRetentionPolicy: {}
  podManagementPolicy: OrderedReady
  replicas: 1
  revisionHistoryLimit: 10
  serviceName: ""
  updateStrategy: {}
StatefulSetUpdateStrategy: {type: RollingUpdate}
StorageClass: {reclaimPolicy: Delete, volumeBindingMode: Immediate}
