# The parts of random expressions. Each `$` in a form is replaced by a value, or by an expression that
# the server took in an earlier round. Many are wrong on purpose.
values: [
  "1", "2u", "1.5", "'a'", "'1h'", "b'a'", "true", "null", "[]", "{}", "[1]", "['a']", "[[1]]", "{'a': 1}", "{1: ['a']}",
  object, object.spec, object.spec.x, object.?spec, params.x, oldObject.x, request, request.name, request.dryRun,
  request.kind, request.options, request.userInfo.groups, request.userInfo.extra, request.uid, request.?name,
  namespaceObject, namespaceObject.metadata.labels, namespaceObject.metadata.creationTimestamp, namespaceObject.kind,
  namespaceObject.metadata.uid, namespaceObject.status.conditions, authorizer, authorizer.requestResource,
  "authorizer.group('')", "authorizer.path('/').check('get')", variables.number, variables.names, variables.maybe,
  variables.any, variables.empty, variables.time, variables.user, variables.absent, variables.?number,
  "duration('1s')", "timestamp('2030-01-01T00:00:00Z')", "quantity('1')", "url('https://a.example')", "ip('::1')",
  "cidr('::/0')", "semver('1.0.0')", "format.uuid()", "optional.none()", "optional.of(1)", "optional.of(['a'])",
  int, string, list, map, type, null_type, optional_type, net.IP, google.protobuf.Duration, duration, dyn,
  "int('a')", "duration('a')", "timestamp('a')", "'a'.matches('[')", "'a'.find('[')", "quantity('a')", "ip('a')",
  "'%s'.format([])", "'%s'.format([1, 2])", "'%d %s'.format([1, 'a'])", "'%z'.format([1])", "'%.2f%%'.format([1.5])",
  "cel.bind(a, 1, a)", "math.abs(1)", "base64.encode(b'a')", "jsonpatch.escapeKey('a')", "lists.range(2)",
  "isIPv4('a')", "min(1, 2)", "[1].all(a, a, true)", "Object{}",
]
forms: [
  "!($)", "-($)", "($ && $)", "($ || true)", "(true ? $ : $)", "($ ? 1 : 2)", "($ == $)", "($ != null)", "($ < $)",
  "($ >= 1)", "($ in $)", "($ + $)", "($ - $)", "($ * $)", "($ / 2)", "($ % 2)", "($)[$]", "($)[0]", "($)['a']",
  "($)[?$]", "($)[?0]", "($).a", "($).?a", "($).group", "has(($).a)", "has(($).name)", "[$]", "[$, $]", "[$, 'a']",
  "[?optional.of($), $]", "{'a': $}", "{'a': $, 'b': $}", "{'a': 1, $: 2}", "{?'a': optional.of($)}",
  "type($)", "dyn($)", "bool($)", "bytes($)", "double($)", "int($)", "uint($)", "string($)", "duration($)",
  "timestamp($)", "size($)", "($).size()", "optional.of($)", "optional.ofNonZeroValue($)", "optional.unwrap($)",
  "($).unwrapOpt()", "($).value()", "($).hasValue()", "($).or($)", "($).orValue($)", "($).orValue([])",
  "($).optMap(v, [v])", "($).optFlatMap(v, $)", "($).all(v, $)", "($).all(v, v == 'a')", "($).exists(v, v)",
  "($).exists_one(v, v == 1)", "($).existsOne(v, true)", "($).map(v, $)", "($).map(v, v)", "($).map(v, $, [v])",
  "($).filter(v, v == $)", "($).all(k, v, k == 1)", "($).exists(k, v, v == $)", "($).existsOne(k, v, $)",
  "($).transformList(k, v, v)", "($).transformList(k, v, $, k)", "($).transformMap(k, v, $)",
  "($).transformMapEntry(k, v, {v: k})", "($).transformMapEntry(k, v, $)", "($).sortBy(v, v)",
  "($).matches($)", "matches($, 'a')", "($).contains($)", "contains($, 'a')", "($).startsWith('a')", "($).endsWith($)",
  "($).charAt($)", "($).indexOf($)", "($).lastIndexOf('a', $)", "($).lowerAscii()", "($).upperAscii()", "($).trim()",
  "($).replace('a', $)", "($).split('a')", "($).split('a', $)", "($).substring($)", "($).find('a')", "($).findAll('a')",
  "($).join()", "($).join($)", "($).format($)", "'%s'.format([$])", "'%d'.format([$])", "'%x %f'.format([$, $])",
  "strings.quote($)", "($).reverse()", "($).first()", "($).last()", "($).sum()", "($).min()", "($).max()",
  "($).isSorted()", "($).sort()", "($).distinct()", "($).flatten()", "($).slice(0, 1)", "sets.contains($, $)",
  "sets.intersects($, ['a'])", "sets.equivalent([1], $)", "($).getFullYear()", "($).getHours()", "($).getSeconds($)",
  "($).getDayOfWeek('UTC')", "url($)", "isURL($)", "($).getHost()", "($).getQuery()", "quantity($)", "isQuantity($)",
  "sign($)", "($).sign()", "($).isLessThan($)", "($).compareTo($)", "($).add($)", "($).sub(1)", "($).asInteger()",
  "($).asApproximateFloat()", "ip($)", "isIP($)", "ip.isCanonical($)", "($).isCanonical()", "($).family()", "cidr($)",
  "($).containsIP($)", "($).containsCIDR($)", "($).ip()", "($).masked()", "($).prefixLength()", "semver($, true)",
  "isSemver($)", "($).major()", "format.named($)", "($).validate($)", "($).resource('a')", "($).namespace($)",
  "($).check('get')", "($).allowed()", "($).reason()", "($).labelSelector('a')", "($).serviceAccount('a', $)",
]
# Every policy declares these.
variables:
  - {name: number, expression: "1"}
  - {name: names, expression: "['a'].map(n, n + 'b')"}
  - {name: maybe, expression: "optional.of(1)"}
  - {name: any, expression: "object.spec"}
  - {name: empty, expression: "{}"}
  - {name: time, expression: "namespaceObject.metadata.creationTimestamp"}
  - {name: user, expression: "request.userInfo"}
