# Changes to the `spec` of a plain policy or binding. A server takes those under `good`, and refuses those under `bad`.
policy:
  good:
    - {}
    - {validations: [{expression: "true", message: "a\n", reason: Forbidden, messageExpression: "'a' + object.a"}]}
    - {validations: [{expression: "true &&\ntrue"}]}
    - {validations: [{expression: "object.a == true"}, {expression: "!object.a"}, {expression: request.dryRun}]}
    - {validations: [{expression: "object.a.all(a, a)"}, {expression: "object.a && object.b"}]}
    - {validations: [{expression: "object.a.orValue(false)"}]}
    - {validations: [{expression: variables.a}], variables: [{name: a, expression: "has(object.a)"}]}
    - {validations: null, auditAnnotations: [{key: a, valueExpression: "null"}, {key: b, valueExpression: "'a'"}]}
    - {variables: [{name: _a1, expression: "1"}, {name: b, expression: variables._a1}]}
    - {matchConditions: [{name: a.example/b, expression: "namespaceObject == null"}]}
    - {matchConditions: [{name: a, expression: "params.a == 1"}], paramKind: {apiVersion: a.example/v1, kind: Box}}
    - {matchConditions: [{name: a, expression: "authorizer.path('/').check('get').allowed()"}]}
  bad:
    - {matchConstraints: null}
    - {matchConstraints: {}}
    - {validations: null}
    - {validations: [{expression: ""}]}
    - {validations: [{expression: " "}]}
    - {validations: [{expression: object.a}]}
    - {validations: [{expression: "1"}]}
    - {validations: [{expression: "object.?a.orValue(false)"}]}
    - {validations: [{expression: "object.a ? object.b : true"}]}
    - {validations: [{expression: "params == null"}]}
    - {validations: [{expression: variables.a}], variables: [{name: a, expression: object.a}]}
    - {validations: [{expression: "true", message: " "}]}
    - {validations: [{expression: "true", message: "a\nb"}]}
    - {validations: [{expression: "true", reason: Unauthorized}]}
    - {validations: [{expression: "true", messageExpression: " "}]}
    - {validations: [{expression: "true", messageExpression: object.a}]}
    - {validations: [{expression: "true", messageExpression: "authorizer.path('/').check('get').reason()"}]}
    - {auditAnnotations: [{key: a, valueExpression: object.a}]}
    - {auditAnnotations: [{key: a, valueExpression: "true ? 'a' : null"}]}
    - {auditAnnotations: [{key: a/b, valueExpression: "'a'"}]}
    - {auditAnnotations: [{key: a, valueExpression: "'a'"}, {key: a, valueExpression: "'b'"}]}
    - {variables: [{name: a-b, expression: "1"}]}
    - {variables: [{name: namespace, expression: "1"}]}
    - {variables: [{name: a, expression: ""}]}
    - {variables: [{name: a, expression: variables.b}, {name: b, expression: "1"}]}
    - {variables: [{name: a, expression: "1"}, {name: a, expression: "2"}]}
    - {variables: [{name: a, expression: "1"}], matchConditions: [{name: a, expression: "variables.a == 1"}]}
    - {matchConditions: [{name: a b, expression: "true"}]}
    - {matchConditions: [{name: a, expression: object.a}]}
    - {matchConditions: [{name: a, expression: "true"}, {name: a, expression: "true"}]}
    - {paramKind: {kind: Box}}
    - {paramKind: {apiVersion: v1}}
    - {paramKind: {apiVersion: A.example/v1, kind: Box}}
    - {paramKind: {apiVersion: a.example/, kind: Box}}
    - {paramKind: {apiVersion: a.example/v1, kind: a.Box}}
binding:
  good:
    - {}
    - {validationActions: [Deny, Audit]}
    - {paramRef: {name: a, parameterNotFoundAction: Allow}}
    - {paramRef: {selector: {}, namespace: a, parameterNotFoundAction: Deny}}
    - {matchResources: {objectSelector: {matchExpressions: [{key: a, operator: Exists}]}}}
  bad:
    - {policyName: null}
    - {policyName: A}
    - {validationActions: []}
    - {validationActions: [Deny, Warn]}
    - {validationActions: [Deny, Deny]}
    - {paramRef: {name: a}}
    - {paramRef: {name: a, parameterNotFoundAction: Skip}}
    - {paramRef: {parameterNotFoundAction: Deny}}
    - {paramRef: {name: a, selector: {}, parameterNotFoundAction: Deny}}
    - {paramRef: {name: a/b, parameterNotFoundAction: Deny}}
    - {paramRef: {selector: {matchLabels: {a: b c}}, parameterNotFoundAction: Deny}}
    - {matchResources: {namespaceSelector: {matchExpressions: [{key: a, operator: In}]}}}
    - {matchResources: {objectSelector: {matchExpressions: [{key: a, operator: Is, values: [a]}]}}}
# Changes to the policy's one rule.
rule:
  good:
    - {apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"], scope: "*"}
    - {resources: ["*", pods/log]}
    - {resources: [pods, "*"]}
    - {resources: [pods/log, pods/*]}
    - {resourceNames: [a, "system:b"]}
  bad:
    - {apiGroups: null}
    - {apiGroups: ["*", apps]}
    - {apiVersions: [""]}
    - {apiVersions: [v1, "*"]}
    - {operations: ["*", CREATE]}
    - {operations: [PATCH]}
    - {resources: []}
    - {resources: [""]}
    - {resources: ["*", pods]}
    - {resources: [pods, "*/*"]}
    - {resources: [pods/*, pods/log]}
    - {resources: ["*/scale", deployments/scale]}
    - {resourceNames: [a, a]}
    - {resourceNames: [a/b]}
    - {scope: namespaced}
