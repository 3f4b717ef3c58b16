# Ten policies that every manifest of the benchmark meets: the resources that each takes, and its expression.
# `containers` is a variable with all the containers of a Deployment.
no-latest: [deployments, "variables.containers.all(c, c.image.contains(':') && !c.image.endsWith(':latest'))"]
registries: [deployments, "variables.containers.all(c, ['registry.example/', 'example.com/'].exists(r, c.image.startsWith(r)))"]
not-privileged: [deployments, "!variables.containers.exists(c, c.?securityContext.?privileged.orValue(false))"]
memory: [deployments, "variables.containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity('1Gi')))"]
probes: [deployments, "variables.containers.all(c, has(c.livenessProbe) && c.livenessProbe.timeoutSeconds <= 5)"]
no-passwords: [deployments, "variables.containers.all(c, c.?env.orValue([]).all(e, !e.name.matches('(?i)password|token')))"]
no-host-path: [deployments, "object.spec.template.spec.?volumes.orValue([]).all(v, !has(v.hostPath))"]
inside-only: [services, "object.spec.type == 'ClusterIP' && !has(object.spec.externalIPs)"]
named-peers: [networkpolicies, "object.spec.ingress.all(rule, has(rule.from) && rule.from.all(peer, !has(peer.ipBlock)))"]
names: ["*", "request.namespace != 'default' && object.metadata.name.matches('^[a-z][-a-z0-9]{0,39}$')"]
