apiVersion: opless.dev/v1
kind: Pack
name: edge
version: 1.0.0
uses: [{name: kong}, {name: common, version: ^1}]
kinds:
  - {group: example.com, kind: Edge, versions: [v1], schema: schema.yaml, templates: [dataplane.yaml.j2]}
renders:
  - {apiVersion: gateway-operator.konghq.com/v1beta1, kind: DataPlane}
values:
  # The Kong that every Edge runs.
  image: kong:3.8
