apiVersion: opless.dev/v1
kind: Project
packs: [{git: "https://git.example.com/packs", path: web, version: ^1}]
resources: [apps]
output: rendered
images: {web: "2"}
removal:
  requireObserved: true
  # Claims hold the orders.
  protect: [{kind: PersistentVolumeClaim}]
  allow: [{kind: PersistentVolumeClaim}]
layers: [{path: prod, clusters: env=prod}]
clusters:
  dev: {labels: {env: dev}, observed: [observed/dev.yaml]}
  eu: {labels: {env: prod}, observed: [observed/eu.yaml]}
patches: [{target: {kind: Pod}, patch: {spec: {hostname: patched}}}]
