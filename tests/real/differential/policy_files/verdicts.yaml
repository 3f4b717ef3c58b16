# Each case is one policy and binding, as changes to the plain ones, with one object and whether it is denied.
# The object is a ConfigMap in `default`, unless the case gives another.
- {denied: false, policy: {validations: [{expression: "object.metadata.name.orValue('') != ''"}]}}
- {denied: false, policy: {validations: [{expression: "object.metadata.name.or(optional.none()) != optional.none()"}]}}
- {denied: false, policy: {validations: [{expression: "!has(oldObject.spec)"}]}}
- {denied: false, policy: {validations: [{expression: "!oldObject.?spec.hasValue() && !oldObject[?'spec'].hasValue()"}]}}
- {denied: false, policy: {validations: [{expression: "!has(object.metadata.name.a) && !object.kind[?'a'].hasValue()"}]}}
- {denied: true, policy: {validations: [{expression: "oldObject.spec == 1"}]}}
- {denied: false, policy: {validations: [{expression: "namespaceObject.metadata.name == 'default'"}]}}

# Conditions get no Namespace.
- {denied: true, policy: {matchConditions: [{name: a, expression: "namespaceObject.metadata.name == 'other'"}]}}
- {denied: true, policy: {matchConditions: [{name: a, expression: "namespaceObject == null"}], validations: [{expression: "false"}]}}
- {denied: false, policy: {matchConditions: [{name: a, expression: "has(namespaceObject.metadata)"}], validations: [{expression: "false"}]}}

# The name is generated first.
- denied: false
  policy: {validations: [{expression: "object.metadata.name != '' && request.name != ''"}]}
  object: {apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-, namespace: default}}

# An audit annotation that fails denies, whatever the actions are.
- {denied: true, policy: {auditAnnotations: [{key: a, valueExpression: "string(object.absent)"}]}, binding: {validationActions: [Audit]}}
- {denied: false, policy: {auditAnnotations: [{key: a, valueExpression: "string(object.absent)"}], failurePolicy: Ignore}}
- {denied: false, policy: {validations: [{expression: "object.absent == 1"}]}, binding: {validationActions: [Audit]}}

# So do parameters that cannot be found.
- {denied: true, policy: &maps {paramKind: {apiVersion: v1, kind: ConfigMap}}, binding: {validationActions: [Audit], paramRef: &absent {name: absent, parameterNotFoundAction: Deny}}}
- {denied: true, policy: *maps, binding: {validationActions: [Warn], paramRef: *absent}}
- {denied: false, policy: {<<: *maps, failurePolicy: Ignore}, binding: {paramRef: *absent}}
- {denied: false, policy: *maps, binding: &optional {paramRef: {name: absent, parameterNotFoundAction: Allow}}}
- {denied: true, policy: *maps, binding: *optional, object: &role {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}}
- {denied: false, policy: {<<: *maps, failurePolicy: Ignore}, binding: *optional, object: *role}
- {denied: false, policy: *maps, binding: *optional, object: {apiVersion: v1, kind: Namespace}}
- {denied: false, policy: *maps, binding: &elsewhere {paramRef: {name: absent, namespace: default, parameterNotFoundAction: Allow}}, object: *role}
- {denied: true, policy: &classes {paramKind: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass}}, binding: *elsewhere}
- {denied: false, policy: *classes, binding: *optional}

# The server has taken up all the others once it denies this one.
- {denied: true, policy: {validations: [{expression: "false"}]}}
