# Each change is a merge patch over a copy of its object. Some are allowed and some are not: the API server decides.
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
  - spec: {volumeMode: Block}
  - spec: {volumeMode: Filesystem}
  - spec: {selector: {matchLabels: {a: b}}}
  - spec: {dataSource: {kind: PersistentVolumeClaim, name: other}}
---
object:
  apiVersion: v1
  kind: PersistentVolume
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: a}}
changes: [{spec: {csi: {volumeHandle: b}}}, {spec: {volumeMode: Block}}, {spec: {capacity: {storage: 2Gi}}}]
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
changes: [{spec: {selector: {matchLabels: {c: d}}}}, {spec: {template: {spec: {hostname: a}}}}]
---
object:
  apiVersion: apps/v1
  kind: DaemonSet
  spec:
    selector: {matchLabels: {a: b}}
    template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: a}]}}
changes: [{spec: {selector: {matchLabels: {c: d}}}}]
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
