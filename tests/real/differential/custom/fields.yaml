# Fields for generated CRDs: a schema, and values near the edge of what it takes. `rule` is short for one CEL rule.
# Strings, lists and maps get a size limit if they state none, since a server prices each rule by them.

# Keywords
- {schema: {type: string, enum: [a, b, ""]}, values: [a, c, ""]}
- {schema: {type: string, enum: [a], nullable: true}, values: [a, null, b]}
- {schema: {type: string, minLength: 2, maxLength: 3}, values: [a, éé, ééé, abcd]}
- {schema: {type: integer, minimum: 1, maximum: 5, exclusiveMaximum: true}, values: [0, 1, 4, 5]}
- {schema: {type: number, minimum: 0.5, exclusiveMinimum: true, maximum: 2}, values: [0.5, 0.6, 2, 2.1]}
- {schema: {type: integer, multipleOf: 3}, values: [0, 3, 4, -6]}
- {schema: {type: number, multipleOf: 0.25}, values: [0.5, 0.3, 2]}
- {schema: {type: integer, format: int32}, values: [2147483647, 2147483648, -2147483649, 1.5]}
- {schema: {type: integer, format: int64}, values: [4294967296, 1.5]}
- {schema: {type: boolean}, values: [true, "true"]}
- {schema: {x-kubernetes-int-or-string: true}, values: [1, a, 4294967296, 1.5, true]}
- {schema: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: '^\d+%$'}, values: [5, 5%, five]}
- {schema: {type: array, minItems: 1, maxItems: 2, items: {type: integer}}, values: [[], [1], [1, 2, 3], [null]]}
- {schema: {type: array, items: {type: string, default: a}}, values: [[null], [b], [1]]}
- {schema: {type: array, items: {type: string, nullable: true}}, values: [[null, a], [1]]}
- {schema: {type: array, x-kubernetes-list-type: set, items: {type: string}}, values: [[a, b], [a, a]]}
- schema:
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [name, port]
    items: {type: object, required: [name], properties: {name: {type: string}, port: {type: integer, default: 80}}}
  values: [[{name: a}, {name: a, port: 80}], [{name: a}, {name: a, port: 81}], [{port: 1}]]
- {schema: {type: object, minProperties: 1, maxProperties: 2, additionalProperties: {type: string}}, values: [{}, {a: null}, {a: x, b: y, c: null}, {a: x, b: y, c: z}]}
- {schema: {type: object, maxProperties: 1, properties: {a: {type: integer, default: 1}, b: {type: integer}}}, values: [{}, {b: 1}]}
- {schema: {type: object, required: [a, b], properties: {a: {type: string, default: x}, b: {type: string, nullable: true}}}, values: [{}, {b: null}, {a: null, b: x}]}
- {schema: {type: object}, values: [{}, {a: 1}]}
- {schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: integer}}}, values: [{b: [1]}, {a: x}]}
- {schema: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}, values: [{apiVersion: v1, kind: Pod}, {kind: Pod}, {apiVersion: v1, kind: Pod, metadata: {name: a}}]}
- {schema: {type: object, properties: {a: {type: integer, default: 1}, b: {type: integer}}, oneOf: [{required: [a]}, {required: [b]}]}, values: [{}, {b: 1}, {a: 2, b: null}]}
- schema:
    type: object
    properties: {sort: {type: string, default: IP}, value: {type: string}}
    oneOf: [{properties: {sort: {enum: [IP]}, value: {anyOf: [{format: ipv4}, {format: ipv6}]}}}, {properties: {sort: {not: {enum: [IP]}}}}]
  values: [{value: 10.0.0.1}, {value: host}, {sort: Name, value: host}]
- {schema: {type: object, properties: {a: {type: string}, b: {type: string}}, anyOf: [{required: [a]}, {required: [b]}], not: {required: [a, b]}}, values: [{}, {a: x}, {a: x, b: y}]}
- {schema: {type: integer, allOf: [{minimum: 2}, {maximum: 4}]}, values: [1, 3, 5]}

# Patterns
- {schema: {type: string, pattern: '^\${[A-Z]+}$'}, values: ["${AB}", $AB]}
- {schema: {type: string, pattern: '^[^[\]]+$'}, values: [ab, "a[b"]}
- {schema: {type: string, pattern: '^\<[\w-.]+\>$'}, values: [<a-b.c>, <é>]}
- {schema: {type: string, pattern: '^\Qa.b\E\D{,2}$'}, values: ["a.bx{,2}", a.bxx]}
- {schema: {type: string, pattern: '(?i)^[[:alpha:]&&]\pL\b'}, values: ["&a", aé, Zz]}

# Formats
- {schema: {type: string, format: byte}, values: [aGk=, aGk, "", "aGk=\n", a-_b, YWJj]}
- {schema: {type: string, format: date}, values: ["2030-01-02", "2030-02-30", "2028-02-29", "2030-1-2"]}
- {schema: {type: string, format: date-time}, values: ["2030-01-02T03:04:05Z", "2030-01-02t03:04:05.5+01:00", "2030-01-02T23:59:60Z", "2030-01-02 03:04:05Z"]}
- {schema: {type: string, format: datetime}, values: ["2030-01-02T03:04:05Z", "2030-01-02"]}
- {schema: {type: string, format: duration}, values: [1h30m, 3 days, "0", "5", 1.5s, P1D, 2 moons, soon]}
- {schema: {type: string, format: uri}, values: ["https://a.example:8/b?c#d", /a, a.example, "mailto:a@b", "http://a b", "http://[::1]:80/%41", "http://u:p@h/"]}
- {schema: {type: string, format: email}, values: [a@b.example, "Ann <a@b>", a, a..b@c, '"a b"@c']}
- {schema: {type: string, format: hostname}, values: [a.example.com, localhost, my-host, a-b, a.b1, 10.0.0.1, a_b.com, a.co-m, é.example]}
- {schema: {type: string, format: ipv4}, values: [10.0.0.1, 010.0.0.1, 256.0.0.1, "::ffff:1.2.3.4", "::1"]}
- {schema: {type: string, format: ipv6}, values: ["fd00::1", "::ffff:1.2.3.4", 10.0.0.1, "fe80::1%eth0"]}
- {schema: {type: string, format: cidr}, values: [10.0.0.0/8, 10.0.0.1/33, 010.0.0.0/08, "fd00::/64"]}
- {schema: {type: string, format: mac}, values: ["00:1a:2b:3c:4d:5e", 00-1a-2b-3c-4d-5e-6f-70, 001a.2b3c.4d5e, 001a2b3c4d5e]}
- {schema: {type: string, format: uuid}, values: [123e4567-e89b-12d3-a456-426614174000, 123E4567E89B12D3A456426614174000, x]}
- {schema: {type: string, format: uuid3}, values: [123e4567-e89b-32d3-1456-426614174000, 123e4567-e89b-42d3-a456-426614174000]}
- {schema: {type: string, format: uuid4}, values: [123e4567-e89b-42d3-a456-426614174000, 123e4567-e89b-42d3-1456-426614174000]}
- {schema: {type: string, format: uuid5}, values: [123e4567-e89b-52d3-B456-426614174000, 123e4567-e89b-42d3-a456-426614174000]}
- {schema: {type: string, format: bsonobjectid}, values: [0123456789abcdef01234567, 0123456789abcdef]}
- {schema: {type: string, format: isbn}, values: [0-306-40615-2, "9780306406157", "9780306406158"]}
- {schema: {type: string, format: isbn10}, values: [080442957X, "9780306406157"]}
- {schema: {type: string, format: isbn13}, values: [978 0 306 40615 7, 0-306-40615-2]}
- {schema: {type: string, format: creditcard}, values: [4111 1111 1111 1111, "378282246310005", "4111111111111112", "1111111111111117"]}
- {schema: {type: string, format: ssn}, values: [000-12-3456, 000 12 3456, "000123456"]}
- {schema: {type: string, format: hexcolor}, values: ["#f80", FF8800, "#ff88"]}
- {schema: {type: string, format: rgbcolor}, values: ["rgb(255, 0,10)", "rgb(256,0,0)", "rgb(01,0,0)"]}
- {schema: {type: string, format: password}, values: [any, 1]}
- {schema: {type: string, format: ip}, values: [unknown to a server, 1]}
- {schema: {type: string, format: k8s-short-name}, values: [unknown to a server, 1]}

# CEL: names, types and nulls
- {schema: {type: object, properties: {max_age: {type: integer}}}, rule: "!has(self.max_age) || self.max_age < 10", values: [{}, {max_age: 9}, {max_age: 10}]}
- {schema: {type: object, properties: {namespace: {type: string}, if: {type: string}}}, rule: has(self.namespace) != has(self.__if__), values: [{}, {namespace: a}, {namespace: a, if: b}]}
- schema: {type: object, properties: {a-b: {type: integer}, a.b: {type: integer}, a/b: {type: integer}, a__b: {type: integer}}}
  rule: self.a__dash__b + self.a__dot__b == self.a__slash__b + self.a__underscores__b
  values: [{a-b: 1, a.b: 2, a/b: 3, a__b: 0}, {a-b: 1, a.b: 2, a/b: 3, a__b: 1}]
- {schema: {type: object, properties: {a: {type: integer}, b: {type: integer, default: 5}}}, rule: self.a < self.b, values: [{}, {a: 4}, {a: 5}]}
- {schema: {type: object, properties: {a: {type: integer}, b: {type: integer}}}, rule: self.a > 0 || self.b > 0, values: [{b: 1}, {b: 0}, {a: 1}]}
- {schema: {type: object, properties: {a: {type: number}, b: {type: number}}}, rule: self.a / self.b > 0.4, values: [{a: 1, b: 2}, {a: 1, b: 3}, {a: 1, b: 0}]}
- {schema: {type: object, properties: {a: {type: integer}, b: {type: integer}}}, rule: self.a / self.b + self.a % self.b >= 1, values: [{a: 1, b: 2}, {a: 1, b: 0}, {a: -3, b: 2}]}
- {schema: {type: integer}, rule: self * self > 0 && self < 2.5e10, values: [2, 0, 4294967296]}
- {schema: {type: string, nullable: true}, rule: self == 'a', values: [null, a, b]}
- {schema: {type: object, properties: {a: {type: string, nullable: true}}}, rule: has(self.a), values: [{a: null}, {a: x}]}
- {schema: {type: object, additionalProperties: {type: string, nullable: true}}, rule: "'a' in self && size(self) < 3", values: [{a: null}, {b: x}, {a: x, b: null, c: null}]}
- {schema: {x-kubernetes-int-or-string: true}, rule: "type(self) == int ? self > 0 : self.endsWith('%')", values: [1, 0, 5%, five]}
- {schema: {x-kubernetes-int-or-string: true}, rule: self == 1 || self > 5, values: [1, 6, a]}
- {schema: {type: string, format: duration}, rule: self >= duration('1m') && self.getHours() < 48, values: [30s, 90s, 1d, 1 week]}
- {schema: {type: string, format: date-time}, rule: "self + duration('1h') > timestamp('2030-01-01T00:00:00Z')", values: ["2029-12-31T23:30:00Z", "2030-01-01T00:30:00+02:00"]}
- {schema: {type: string, format: date}, rule: self.getDayOfWeek() == 2 && self.getMonth() == 0, values: ["2030-01-01", "2030-01-02"]}
- {schema: {type: string, format: byte}, rule: size(self) == 2, values: [aGk=, YWJj]}
- schema: {type: object, properties: {a: &set {type: array, x-kubernetes-list-type: set, items: {type: integer}}, b: *set}}
  rule: self.a == self.b && size(self.a + self.b) == size(self.a)
  values: [{a: [1, 2], b: [2, 1]}, {a: [1, 2], b: [1, 3]}]
- schema: {type: object, properties: {a: &list {type: array, items: {type: integer}}, b: *list}}
  rule: self.a == self.b
  values: [{a: [1, 2], b: [2, 1]}, {a: [1, 2], b: [1, 2]}]
- {schema: {type: string}, rule: self == oldSelf, values: [a, 1]}
- {schema: {type: string, x-kubernetes-validations: [{rule: oldSelf.hasValue() || self == 'a', optionalOldSelf: true}]}, values: [a, b]}
- schema:
    type: object
    properties: {a: {type: integer}}
    x-kubernetes-validations: [{rule: self.a > 1, fieldPath: .a, messageExpression: "'only %d'.format([self.a])"}]
  values: [{a: 1}, {a: 2}]

# CEL: optionals and macros
- {schema: {type: object, properties: {a: {type: object, properties: {b: {type: integer}}}}}, rule: self.?a.b.orValue(0) < 5, values: [{}, {a: {}}, {a: {b: 5}}]}
- {schema: &map {type: object, additionalProperties: {type: integer}}, rule: "self[?'a'].or(self.?b).optMap(n, n * 2).orValue(0) != 4", values: [{}, {b: 2}, {a: 1, b: 2}]}
- {schema: *map, rule: "self.all(k, v, size(k) == v)", values: [{a: 1, bb: 2}, {a: 2}]}
- {schema: *map, rule: "self.transformMap(k, v, v > 0, v * 2) == {'a': 2}", values: [{a: 1, b: 0}, {a: 2}]}
- {schema: *map, rule: "self.transformMapEntry(k, v, {v: k}).size() > 1", values: [{a: 1, b: 2}, {a: 1, b: 1}]}
- {schema: *map, rule: "self.exists(k, k.startsWith('x') && self[k] > 0)", values: [{x: 1}, {x: 0, a: 1}]}
- {schema: *list, rule: "self.all(a, self.exists_one(b, a == b))", values: [[1, 2], [1, 1]]}
- {schema: *list, rule: "self.exists(i, v, i == v) && !self.existsOne(i, v, v == 9)", values: [[5, 1], [1, 0], [0, 9]]}
- {schema: *list, rule: "self.filter(a, a > 0).map(a, a * 2).sum() == self.map(a, a > 1, a).sum() + 4", values: [[1, 2], [1], [-1, 4]]}
- {schema: *list, rule: "self.transformList(i, v, i + v).isSorted() && self.min() < self.max()", values: [[2, 1], [3, 1], []]}
- {schema: *list, rule: "self.all(a, 10 / a > 2)", values: [[1], [0], [0, 5]]}
- {schema: *list, rule: "self[1] == 1 && self.lastIndexOf(1) > self.indexOf(1)", values: [[1], [1, 1], [2, 1]]}
- {schema: *list, rule: "sets.contains(self, [1]) && !sets.intersects(self, [7]) && !sets.equivalent(self, [1, 2])", values: [[1], [2, 1], [1, 7]]}
- schema: *list
  rule: >-
    (size(self) > 0 ? 1 : 0) + (size(self) > 1 ? 1 : 0) + (size(self) > 2 ? 1 : 0) + (size(self) > 3 ? 1 : 0) + (size(self) > 4 ? 1 : 0) +
    (size(self) > 0 ? 1 : 0) + (size(self) > 1 ? 1 : 0) + (size(self) > 2 ? 1 : 0) + (size(self) > 3 ? 1 : 0) + (size(self) > 4 ? 1 : 0) +
    (size(self) > 0 ? 1 : 0) + (size(self) > 1 ? 1 : 0) + (size(self) > 2 ? 1 : 0) + (size(self) > 3 ? 1 : 0) + (size(self) > 4 ? 1 : 0) +
    (size(self) > 0 ? 1 : 0) + (size(self) > 1 ? 1 : 0) + (size(self) > 2 ? 1 : 0) + (size(self) > 3 ? 1 : 0) + (size(self) > 4 ? 1 : 0) +
    (size(self) > 0 ? 1 : 0) + (size(self) > 1 ? 1 : 0) + (size(self) > 2 ? 1 : 0) + (size(self) > 3 ? 1 : 0) + (size(self) > 4 ? 1 : 0) +
    (size(self) > 0 ? 1 : 0) + (size(self) > 1 ? 1 : 0) + (size(self) > 2 ? 1 : 0) + (size(self) > 3 ? 1 : 0) + (size(self) > 4 ? 1 : 0) +
    (size(self) > 0 ? 1 : 0) + (size(self) > 1 ? 1 : 0) + (size(self) > 2 ? 1 : 0) + (size(self) > 3 ? 1 : 0) + (size(self) > 4 ? 1 : 0) < 14
  values: [[1], [1, 2]]

# CEL: functions
- {schema: &text {type: string}, rule: size(self) <= 3, values: [ééé, abcd]}
- {schema: *text, rule: "self.charAt(1) == 'é' && self.substring(1, 3).indexOf('b') == 1", values: [aéb, aé, abé]}
- {schema: *text, rule: "self.lastIndexOf('a', 2) == 2 || self.indexOf('b', 3) == 3", values: [aéa, abab, b, bbb, ""]}
- {schema: *text, rule: "self.trim().lowerAscii().replace('a', 'b', 1).split('-', 2) == ['b', 'a-É']", values: [" A-a-É ", a-a-é]}
- {schema: *text, rule: 'self.matches(r"^\d{2}-\w+$")', values: [12-ab, 12-é]}
- {schema: *text, rule: "self.findAll('[0-9]+').map(n, int(n)).sum() < 10 && self.find('[a-z]+') != 'no'", values: [1a2, 5x5, no]}
- {schema: *text, rule: int(self) > 0 && double(self) < 100.0 && string(uint(self)) == self, values: ["7", "07", "+7", "100", x]}
- {schema: *text, rule: bool(self), values: ["true", T, "yes", "0"]}
- {schema: *text, rule: duration(self) < duration('1h'), values: [59m, 1.5h, 1d, -1s]}
- {schema: *text, rule: "timestamp(self).getHours('+02:00') == 5", values: ["2030-01-02T03:04:05Z", "2030-01-02T03:04:05-01:00"]}
- {schema: *text, rule: "isQuantity(self) && quantity(self).add(quantity('1Ki')).isLessThan(quantity('1Mi'))", values: [1k, 1Mi, 1e3, 1KB, 500m, Ki]}
- {schema: *text, rule: quantity(self).sub(1).asApproximateFloat() >= 1.0 && sign(quantity(self)) == 1, values: ["2", 1500m, 2Gi]}
- {schema: *text, rule: quantity(self).isInteger() && quantity(self).asInteger() > 1, values: ["2", 2k, 1500m, 1Ki, 2000m, "2.0", 1.5Gi]}
- {schema: *text, rule: "isURL(self)", values: ["https://a.example/b#c", a.example, /a, "a:b", "http://a:b"]}
- {schema: *text, rule: "url(self).getScheme() == 'https' && (url(self).getHostname() == '::1' || url(self).getPort() == '8')", values: ["HTTPS://a:8/b", "https://[::1]", "http://a:8"]}
- {schema: *text, rule: "url(self).getEscapedPath() == '/a%20b' || url(self).getQuery() == {'k': ['1', 'a b']}", values: ["https://h/a b", "/?k=1&k=a+b", "/?k=1"]}
- {schema: *text, rule: isIP(self), values: [10.0.0.1, 010.0.0.1, "::ffff:1.2.3.4", "fe80::1%a", "fd00::1"]}
- {schema: *text, rule: ip.isCanonical(self) && ip(self).isGlobalUnicast(), values: ["fd00::1", "FD00::1", 127.0.0.1, 169.254.0.1, 8.8.8.8]}
- {schema: *text, rule: "isCIDR(self) && cidr('10.0.0.0/8').containsCIDR(self) && cidr(self) == cidr(self).masked()", values: [10.1.0.0/16, 10.1.0.1/16, 10.0.0.0/7, 10.1.0.0/016]}
- {schema: *text, rule: "isSemver(self) && semver(self).isGreaterThan(semver('1.2.3-rc.1'))", values: [1.2.3, 1.2.3-beta, v1.2.3, "1.2", 1.10.0+b]}
- {schema: *text, rule: "semver(self, true).minor() == 2", values: [v1.2, 01.02.3, "1", 1.2-rc]}
- {schema: *text, rule: "!format.dns1123Label().validate(self).hasValue()", values: [a-b, a-, A]}
- {schema: *text, rule: "!format.dns1123SubdomainPrefix().validate(self).hasValue()", values: [a.b-, a_b]}
- {schema: *text, rule: "!format.qualifiedName().validate(self).hasValue() && !format.labelValue().validate(self).hasValue()", values: [A_b, a/b, ""]}
