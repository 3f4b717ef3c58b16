# Changes that only some releases accept, in the form of tests/support/rule_examples.yaml. The server alone says which.
- object:
    apiVersion: apps/v1
    kind: Deployment
    metadata: &meta {name: web, namespace: default}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: &pod {containers: [{name: web, image: web}], volumes: [{name: data}]}
  at: /spec/template/spec
  accepted:
    - {securityContext: {appArmorProfile: {type: RuntimeDefault}}}
    - {securityContext: {supplementalGroupsPolicy: Merge}}
    - {securityContext: {seLinuxChangePolicy: Recursive}}
    - {resources: {limits: {cpu: 1}}}
    - {hostnameOverride: a}
    - {resourceClaims: [{name: a, source: {resourceClaimName: a}}]}
    - {resourceClaims: [{name: a, resourceClaimName: a}]}
    - {volumes: [{name: a, image: {reference: a}}]}
    - {volumes: [{name: a, emptyDir: {mode: 448}}]}
    - {workloadRef: {name: a, podGroup: a}}
    - {tolerations: [{key: a, operator: Gt, value: "1"}]}
    - {dnsConfig: {searches: [_a.example]}}
    - {dnsConfig: {searches: [.]}}
    - {initContainers: [{name: side, image: side, restartPolicy: Always}]}
- object: {apiVersion: v1, kind: Pod, metadata: *meta, spec: *pod}
  at: /spec/containers/0
  accepted:
    - {env: [{name: "a:b", value: c}]}
    - {env: [{name: 1a, value: c}]}
    - {env: [{name: a.b-c_1, value: c}]}
    - {envFrom: [{prefix: "1", configMapRef: {name: a}}]}
    - {volumeMounts: [{name: data, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled}]}
    - {lifecycle: {stopSignal: SIGTERM}}
    - {lifecycle: {postStart: {sleep: {seconds: 0}}}}
    - {lifecycle: {preStop: {sleep: {seconds: 5}}}}
    - {livenessProbe: {httpGet: {port: 80, protocol: HTTP2}}}
- object: {apiVersion: v1, kind: Service, metadata: *meta, spec: {ports: [{port: 80}]}}
  accepted:
    - {spec: {trafficDistribution: PreferClose}}
    - {metadata: {name: 1a}}
- object:
    apiVersion: batch/v1
    kind: Job
    metadata: *meta
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
  at: /spec
  accepted:
    - {managedBy: example.com/queue}
    - {completionMode: Indexed, completions: 2, successPolicy: {rules: [{succeededCount: 1}]}}
- object:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: *meta
    spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  accepted:
    - {spec: {behavior: {scaleUp: {tolerance: "0.1"}}}}
- object:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    metadata: {name: web}
    spec: {priorityLevelConfiguration: {name: workload-low}}
  accepted:
    - {apiVersion: flowcontrol.apiserver.k8s.io/v1beta3}
- object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: web}, driverName: a.example, parameters: {a: b}}
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: *meta, spec: {policyTypes: [Ingress]}}
