# Valid objects to make mistakes in.
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop, namespace: default, labels: {app.kubernetes.io/name: shop}, annotations: {example.com/owner: Team A}}
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 300
  revisionHistoryLimit: 3
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop, tier: web}, annotations: {checksum/config: abc}}
    spec:
      serviceAccountName: shop
      containers:
        - name: web
          image: example.com/shop:1.2
          imagePullPolicy: IfNotPresent
          args: [--port, "8080"]
          ports: [{name: http, containerPort: 8080, protocol: TCP}, {name: metrics, containerPort: 9090}]
          env:
            - {name: MODE, value: production}
            - {name: POD_IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: shop, key: password}}}
            - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
          envFrom: [{prefix: SHOP_, configMapRef: {name: shop}}]
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: "1", memory: 256Mi}}
          readinessProbe: {httpGet: {path: /ready, port: http, scheme: HTTP, httpHeaders: [{name: Accept, value: text/plain}]}, periodSeconds: 5}
          livenessProbe: {tcpSocket: {port: 8080}, successThreshold: 1, failureThreshold: 3}
          lifecycle: {preStop: {sleep: {seconds: 10}}}
          securityContext: {allowPrivilegeEscalation: false, runAsUser: 1000, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: config, mountPath: /etc/shop, readOnly: true}, {name: cache, mountPath: /cache, subPath: web}]
      volumes:
        - {name: config, configMap: {name: shop, defaultMode: 420, items: [{key: shop.conf, path: shop.conf}]}}
        - {name: cache, emptyDir: {sizeLimit: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: default, finalizers: [example.com/drain]}
spec:
  strategy: {type: Recreate}
  selector: {matchExpressions: [{key: app, operator: In, values: [worker]}]}
  template:
    metadata: {labels: {app: worker}}
    spec:
      priorityClassName: batch
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - {key: dedicated, operator: Equal, value: batch, effect: NoSchedule}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 10, preference: {matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]}}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, namespaces: [default], labelSelector: {matchLabels: {app: worker}}}}
      topologySpreadConstraints:
        - {maxSkew: 1, minDomains: 2, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: worker}}}
      securityContext: {fsGroup: 2000, seccompProfile: {type: RuntimeDefault}, sysctls: [{name: net.core.somaxconn, value: "1024"}]}
      imagePullSecrets: [{name: registry}]
      initContainers:
        - {name: migrate, image: migrate, command: [migrate], volumeMounts: [{name: data, mountPath: /data}]}
        - {name: proxy, image: proxy, restartPolicy: Always, startupProbe: {grpc: {port: 9000}}}
      containers:
        - {name: worker, image: worker, resources: {limits: {example.com/gpu: 1}}, livenessProbe: {exec: {command: [check]}}}
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      hostname: agent
      restartPolicy: Always
      terminationGracePeriodSeconds: 60
      dnsPolicy: None
      dnsConfig: {nameservers: [10.0.0.10], searches: [svc.cluster.local], options: [{name: ndots, value: "2"}]}
      hostAliases: [{ip: 10.0.0.1, hostnames: [gateway.internal]}]
      containers:
        - name: agent
          image: agent
          ports: [{containerPort: 53, hostPort: 53, protocol: UDP}]
          securityContext: {privileged: true, appArmorProfile: {type: Localhost, localhostProfile: agent}}
          volumeMounts: [{name: host, mountPath: /host, mountPropagation: Bidirectional}]
      volumes:
        - {name: host, hostPath: {path: /var/lib/agent, type: Directory}}
        - {name: tls, secret: {secretName: tls}}
        - {name: share, nfs: {server: files.internal, path: /share}}
        - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
        - name: identity
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - secret: {name: ca, items: [{key: ca.crt, path: ca.crt, mode: 256}]}
              - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
---
apiVersion: v1
kind: Service
metadata: {name: shop, namespace: default, labels: {app: shop}}
spec:
  type: ClusterIP
  selector: {app: shop}
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  internalTrafficPolicy: Cluster
  ipFamilyPolicy: SingleStack
  ipFamilies: [IPv4]
  externalIPs: [192.0.2.10]
  ports: [{name: http, port: 80, targetPort: http, appProtocol: http}, {name: metrics, port: 9090, targetPort: 9090, protocol: TCP}]
---
apiVersion: v1
kind: Service
metadata: {name: edge, namespace: default, annotations: {example.com/pool: public}}
spec:
  type: LoadBalancer
  selector: {app: edge}
  externalTrafficPolicy: Local
  healthCheckNodePort: 30100
  loadBalancerClass: example.com/public
  loadBalancerSourceRanges: [192.0.2.0/24]
  allocateLoadBalancerNodePorts: true
  ports: [{name: https, port: 443, targetPort: 8443, nodePort: 30443}, {name: quic, port: 443, protocol: UDP, nodePort: 30443}]
---
apiVersion: v1
kind: Service
metadata: {name: vpn, namespace: default}
spec: {type: NodePort, selector: {app: vpn}, trafficDistribution: PreferClose, ports: [{port: 1194, nodePort: 31194, protocol: UDP}]}
---
apiVersion: v1
kind: Service
metadata: {name: peers, namespace: default}
spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: db}, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: mail, namespace: default}
spec: {type: ExternalName, externalName: mail.example.com}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: shop, namespace: default, labels: {app: shop}}
spec:
  podSelector: {matchLabels: {app: shop}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: edge}}, podSelector: {}}
        - ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}
      ports: [{port: http}, {port: 9000, endPort: 9100, protocol: TCP}]
  egress:
    - to: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [db, cache]}]}}]
      ports: [{port: 53, protocol: UDP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: outbound, namespace: default}
spec:
  podSelector: {matchExpressions: [{key: example.com/outbound, operator: Exists}]}
  policyTypes: [Egress]
  egress: [{to: [{ipBlock: {cidr: "2001:db8::/32", except: ["2001:db8:1::/48"]}}], ports: [{port: 443}]}]
