apiVersion: opless.dev/v1
kind: Pack
name: app
version: 1.0.0
uses: [{name: common, version: ^1}]
kinds:
  - {group: example.com, kind: App, versions: [v1], schema: schema.yaml, templates: [deployment.yaml.j2, service.yaml.j2]}
renders:
  - {apiVersion: apps/v1, kind: Deployment}
  - {apiVersion: v1, kind: Service}
