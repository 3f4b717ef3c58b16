# What the cluster holds, and the forms of the objects that it judges. `$any` picks one of a list; null leaves a part out.
cluster:
  - {apiVersion: v1, kind: Namespace, metadata: {name: prod, labels: {env: prod}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: dev, labels: {env: dev}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: plain}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: rules, namespace: default}, data: {registries: "registry.example/,busybox"}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: prod, labels: {rules: local}}, data: {banned: ^busy}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: prod, labels: {rules: local}}, data: {banned: ':\d+/'}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: dev, labels: {rules: other}}, data: {banned: .}}
parts:
  - &metadata {namespace: {$any: [prod, dev, plain]}, labels: {$any: [null, {}, {team: a}, {team: a}, {team: b}]}}
  - &container
    name: main
    image:
      $any: [busybox, "registry.example/a:1.2", "registry.example/a:latest", "other.example:5000/a",
             "registry.example/a@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"]
    imagePullPolicy: {$any: [null, null, "", Always, IfNotPresent]}
    args: {$any: [null, [], [a]]}
    tty: {$any: [null, false, true]}
    env: {$any: [null, [{name: API_TOKEN, value: {$any: ["", x]}}], [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]]}
    readinessProbe: {$any: [null, {httpGet: {port: 80}, periodSeconds: {$any: [null, 0, 5, 30]}}, {grpc: {port: 81}}]}
    resources:
      $any:
        - null
        - {requests: {cpu: 100m}, limits: {}}
        - {limits: {cpu: {$any: [1, 0.5, 1000m, "1.5", 2]}, memory: {$any: [null, 1024Mi, 1.5Gi, 4Gi, 1e9, 3000M]}}}
    securityContext:
      $any:
        - null
        - {privileged: {$any: [true, false]}}
        - &safe
          allowPrivilegeEscalation: false
          runAsNonRoot: {$any: [null, true, false]}
          capabilities: {drop: {$any: [null, [ALL]]}, add: {$any: [null, [], [CHOWN], [NET_ADMIN]]}}
        - *safe
  - &pod
    containers:
      - {<<: *container, ports: {$any: [null, [{containerPort: 80, hostPort: {$any: [null, 0, 80]}, protocol: {$any: [null, UDP]}}]]}}
      - {$any: [null, null, {<<: *container, name: side}]}
    initContainers: {$any: [null, null, [], [{<<: *container, name: init, readinessProbe: null}]]}
    hostNetwork: {$any: [null, null, false, true]}
    securityContext: {$any: [null, {runAsNonRoot: true}]}
    nodeSelector: {$any: [null, {}, {disk: ssd}]}
    serviceAccountName: {$any: [null, app]}
    automountServiceAccountToken: {$any: [null, false]}
    terminationGracePeriodSeconds: {$any: [null, 0, 60]}
    volumes:
      $any: [null, [{name: v}], [{name: v, emptyDir: {sizeLimit: 2048Ki}}], [{name: v, hostPath: {path: /}}], [{name: v, secret: {secretName: a}}]]
  - &scaled {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: *pod}}
  - &job {backoffLimit: {$any: [null, 0, 2]}, template: {spec: {<<: *pod, restartPolicy: Never}}}
workloads:
  - {apiVersion: v1, kind: Pod, metadata: *metadata, spec: *pod}
  - {apiVersion: apps/v1, kind: Deployment, metadata: *metadata, spec: {<<: *scaled, replicas: {$any: [null, 0, 3, 9]}, strategy: {$any: [null, {type: Recreate}, {rollingUpdate: {maxSurge: 0}}]}}}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: *metadata, spec: {<<: *scaled, updateStrategy: {$any: [null, {type: OnDelete}, {type: RollingUpdate}]}}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: *metadata, spec: *scaled}
  - {apiVersion: batch/v1, kind: Job, metadata: *metadata, spec: *job}
  - {apiVersion: batch/v1, kind: CronJob, metadata: *metadata, spec: {schedule: "@daily", concurrencyPolicy: {$any: [null, Forbid]}, jobTemplate: {spec: *job}}}
others:
  - {apiVersion: v1, kind: Service, metadata: *metadata, spec: {type: {$any: [null, null, NodePort, LoadBalancer]}, ports: [{port: 80, targetPort: {$any: [null, 80, http]}}]}}
  - {apiVersion: v1, kind: Secret, metadata: *metadata, stringData: {$any: [null, {token: y}, {a: x}, {a: y}]}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {}, rules: &rules [{apiGroups: [""], resources: [pods], verbs: [{$any: [get, "*"]}]}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: *metadata, rules: *rules}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: *metadata, spec: {podSelector: {}, egress: {$any: [null, [{ports: [{port: 53}]}]]}}}
