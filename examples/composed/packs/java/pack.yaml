apiVersion: opless.dev/v1
kind: Pack
name: java
version: 1.0.0
uses: [{name: app, version: ^1}, {name: common, version: ^1}]
kinds:
  - {group: example.com, kind: JavaApp, versions: [v1], schema: schema.yaml, templates: [app.yaml.j2]}
renders:
  - {apiVersion: example.com/v1, kind: App}
