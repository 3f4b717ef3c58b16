# Built-in kinds with as few fields as a server takes.
{apiVersion: v1, kind: Namespace, metadata: {name: bare}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: bare}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: bare}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: bare}, spec: {limits: [{type: Container}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: bare}, spec: {ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: bare}, spec: {policyTypes: [Ingress]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: bare}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: bare.example.com}, spec: {}}
---
{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: a, image: "a:1"}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: bare}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: bare}
spec:
  schedule: "@yearly"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: bare}
spec:
  selector: {matchLabels: {bare: daemon}}
  template: {metadata: {labels: {bare: daemon}}, spec: {containers: [{name: a, image: "a:1"}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: bare}
spec:
  selector: {matchLabels: {bare: set}}
  template:
    metadata: {labels: {bare: set}}
    spec:
      containers:
        - name: a
          image: "a:1"
          env: [{name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
          readinessProbe: {grpc: {port: 80}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: bare}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: bare}}
