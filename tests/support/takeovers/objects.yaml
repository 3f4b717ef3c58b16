# What a case starts from: a workload, and perhaps one of the other two. `$N` is the case's name.
# Each of `edits` is a JSON patch that a person might make.
pod: &pod
  metadata: {labels: {app: $N, tier: front}, annotations: {example.com/scrape: "true"}}
  spec:
    nodeSelector: {disk: ssd}
    tolerations: [{key: spot, operator: Exists}]
    securityContext: {runAsUser: 1000}
    terminationGracePeriodSeconds: 45
    initContainers: [{name: wait, image: "example.com/wait:1"}]
    containers:
      - name: web
        image: example.com/web:1
        args: [--port=8080, --verbose]
        env:
          - {name: LEVEL, value: info}
          - {name: MODE, value: fast}
          - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
        readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 5}
        resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi}}
        volumeMounts:
          - {name: data, mountPath: /data, subPath: tables}
          - {name: settings, mountPath: /settings}
      - {name: logs, image: "example.com/logs:1"}
    volumes:
      - {name: data, emptyDir: {}}
      - {name: settings, configMap: {name: settings, optional: true}}
workloads:
  - apiVersion: apps/v1
    kind: Deployment
    spec:
      replicas: 3
      selector: {matchLabels: {app: $N}}
      strategy: {rollingUpdate: {maxUnavailable: 0}}
      template: *pod
  - apiVersion: apps/v1
    kind: StatefulSet
    spec:
      replicas: 2
      serviceName: $N
      selector: {matchLabels: {app: $N}}
      template: *pod
      volumeClaimTemplates:
        - metadata: {name: disk}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: apps/v1
    kind: DaemonSet
    spec: {selector: {matchLabels: {app: $N}}, template: *pod}
others:
  - apiVersion: v1
    kind: Service
    spec:
      selector: {app: $N}
      ports: [{name: http, port: 80, targetPort: http}, {name: metrics, port: 9090}]
  - {apiVersion: v1, kind: ConfigMap, data: {level: info, mode: fast}}
edits:
  - [{op: remove, path: /spec/template/spec/containers/0/volumeMounts/0/subPath}]
  - [{op: replace, path: /spec/template/spec/containers/0/resources, value: {requests: {memory: 256Mi}}}]
  - [{op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 64Mi}]
  - [{op: replace, path: /spec/template/spec/containers/0/readinessProbe, value: {tcpSocket: {port: 8080}}}]
  - [{op: replace, path: /spec/template/spec/containers/0/ports/0/name, value: web}]
  - [{op: replace, path: /spec/template/spec/containers/0/image, value: "example.com/web:latest"}]
  - [{op: replace, path: /spec/template/spec/volumes/0, value: {name: data, hostPath: {path: /data}}}]
  - [{op: move, from: /spec/template/spec/containers/0/env/0, path: /spec/template/spec/containers/0/env/-}]
  - [{op: move, from: /spec/template/spec/volumes/0, path: /spec/template/spec/volumes/-}]
  - [{op: remove, path: /spec/template/spec/containers/0/env/0}]
  - [{op: remove, path: /spec/template/spec/containers/1}]
  - [{op: remove, path: /spec/template/spec/nodeSelector}]
  - [{op: remove, path: /spec/replicas}]
  - [{op: replace, path: /spec/strategy, value: {type: Recreate}}]
  - [{op: add, path: /spec/selector/matchLabels/tier, value: front}]
  - [{op: add, path: /spec/selector/tier, value: front}]
  - [{op: test, path: /kind, value: Service}, {op: add, path: /spec/type, value: NodePort}]
  - [{op: replace, path: /spec/ports/0/name, value: web}]
  - [{op: remove, path: /spec/ports/1}]
  - [{op: remove, path: /data/mode}]
# What the manifests may have besides.
gains:
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {matchLabels: {app: $N}}}}
  - {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: "1"}}}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: $N}}
  - apiVersion: batch/v1
    kind: Job
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: drop, image: "example.com/drop:1"}]}}}
