# Each entry is a policy's `spec`, with its `name` and its binding's `spec`. `expression` is short for one validation.
# Without `matchConstraints` it takes every workload, and has the variables `pod` and `containers`. It warns by default,
# since a server names every warning but only one denial.
- {name: no-latest, expression: "variables.containers.all(c, c.image.contains(':') && !c.image.endsWith(':latest'))"}
- {name: digest, expression: "variables.containers.all(c, c.image.matches('@sha256:[0-9a-f]{64}$') || c.imagePullPolicy == 'Always')"}
- {name: not-privileged, binding: {validationActions: [Deny]}, expression: "!variables.containers.exists(c, c.?securityContext.?privileged.orValue(false))"}
- {name: no-escalation, expression: "variables.containers.all(c, has(c.securityContext) && has(c.securityContext.allowPrivilegeEscalation) && !c.securityContext.allowPrivilegeEscalation)"}
- {name: non-root, expression: "variables.containers.all(c, c.?securityContext.runAsNonRoot.or(variables.pod.securityContext.?runAsNonRoot) == optional.of(true))"}
- {name: drop-all, expression: "variables.containers.all(c, 'ALL' in c.?securityContext.?capabilities.?drop.orValue([]))"}
- {name: few-capabilities, expression: "variables.containers.all(c, sets.contains(['CHOWN'], c.?securityContext.?capabilities.?add.orValue([])))"}
- {name: no-host-network, expression: "!has(variables.pod.hostNetwork) && !has(variables.pod.hostPID)"}
- {name: no-host-path, expression: "!has(variables.pod.volumes) || variables.pod.volumes.all(v, !has(v.hostPath))"}
- {name: sized-scratch, expression: "variables.pod.?volumes.orValue([]).filter(v, has(v.emptyDir)).all(v, has(v.emptyDir.sizeLimit))"}
- {name: no-host-port, expression: "variables.containers.all(c, !has(c.ports) || c.ports.all(p, !has(p.hostPort) && p.protocol == 'TCP'))"}
- {name: limits, expression: "variables.containers.all(c, has(c.resources.limits) && 'memory' in c.resources.limits)"}
- {name: requests, expression: "variables.containers.all(c, has(c.resources.requests))"}
- {name: cpu-as-text, expression: "variables.containers.all(c, c.resources.?limits.?cpu.orValue('1') in ['1', '500m'])"}
- {name: fails-closed, expression: "variables.containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity('2Gi')))"}
- {name: fails-open, failurePolicy: Ignore, expression: "variables.containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity('2Gi')))"}
- {name: probes, expression: "variables.pod.containers.all(c, has(c.readinessProbe) && c.readinessProbe.periodSeconds <= 10)"}
- {name: no-secret-env, expression: "variables.containers.all(c, c.?env.orValue([]).all(e, !e.name.lowerAscii().contains('token') || !has(e.value)))"}
- {name: grace, expression: "variables.pod.terminationGracePeriodSeconds >= 30 && variables.pod.dnsPolicy == 'ClusterFirst'"}
- {name: team-label, validations: [{expression: "'team' in object.metadata.labels", messageExpression: "object.kind + ' has no team'"}, {expression: "size(object.metadata.name) < 9", message: too long}]}
- {name: by-request, expression: "request.operation == 'CREATE' && oldObject == null && (request.namespace != 'dev' || request.resource.resource != 'jobs')"}
- {name: by-namespace, expression: "namespaceObject.metadata.?labels.?env.orValue('') != 'prod' || !has(variables.pod.nodeSelector)"}
- {name: conditions, matchConditions: [{name: a, expression: "object.kind != 'Job'"}, {name: b, expression: "object.metadata.labels.team == 'a'"}], expression: "has(variables.pod.volumes)"}
- {name: prod-only, binding: {matchResources: {namespaceSelector: {matchLabels: {env: prod}}}}, expression: "size(variables.containers) == 1"}
- name: not-exempt
  binding:
    matchResources:
      objectSelector: {matchExpressions: [{key: team, operator: NotIn, values: [a]}]}
      namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [dev, prod]}]}
      excludeResourceRules: [{apiGroups: [batch], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]
  expression: "variables.pod.?automountServiceAccountToken == optional.of(false)"
- name: registries
  paramKind: &config {apiVersion: v1, kind: ConfigMap}
  binding: {paramRef: {name: rules, namespace: default, parameterNotFoundAction: Deny}}
  expression: "variables.containers.all(c, params.data.registries.split(',').exists(r, c.image.startsWith(r)))"
- name: local-rules
  paramKind: *config
  binding: {paramRef: {selector: {matchLabels: {rules: local}}, parameterNotFoundAction: Allow}}
  expression: "variables.containers.all(c, !c.image.matches(params.data.banned))"
- {name: replicas, matchConstraints: &scaled {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, statefulsets]}]}, expression: object.spec.replicas >= 1 && object.spec.replicas <= 5}
- {name: rolling, matchConstraints: *scaled, expression: "(object.kind == 'Deployment' ? object.spec.strategy : object.spec.updateStrategy).type == 'RollingUpdate'"}
- {name: retries, matchConstraints: {resourceRules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]}]}, expression: object.spec.backoffLimit < 6}
- {name: no-overlap, matchConstraints: {resourceRules: [{apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [cronjobs]}]}, expression: object.spec.concurrencyPolicy == 'Forbid'}
- {name: inside-only, binding: {validationActions: [Deny]}, matchConstraints: &services {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]}, expression: object.spec.type == 'ClusterIP'}
- {name: same-port, matchConstraints: *services, expression: "object.spec.ports.all(p, p.targetPort == p.port)"}
- name: no-wildcard
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [clusterroles, roles], scope: Cluster}]}
  expression: "object.rules.all(r, !('*' in r.verbs))"
- name: secret-keys
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}
  expression: "object.type == 'Opaque' && object.data.all(k, v, k != 'token' && v != 'eA==')"
- name: egress
  matchConstraints: {resourceRules: [{apiGroups: [networking.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [networkpolicies]}]}
  expression: "'Egress' in object.spec.policyTypes"
