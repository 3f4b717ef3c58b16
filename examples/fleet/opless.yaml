apiVersion: opless.dev/v1
kind: Project
packs: [packs]
resources: [apps]
# Commit this folder, which the clusters sync, and opless-ledger/.
output: rendered
namespace: retail
podSecurity: restricted

# Each applies to the clusters that its selector picks. The later wins.
layers:
  - {path: envs/dev.yaml, clusters: env=dev}
  - {path: envs/staging.yaml, clusters: env=staging}
  - {path: envs/prod.yaml, clusters: env=prod}
  - {path: pci, clusters: pci}

clusters:
  dev-eu: {labels: {env: dev, region: eu}}
  dev-us: {labels: {env: dev, region: us}}
  staging-eu: {labels: {env: staging, region: eu, pci: "true"}}
  staging-us: {labels: {env: staging, region: us}}
  prod-eu-1: {labels: {env: prod, region: eu, pci: "true"}}
  prod-eu-2: {labels: {env: prod, region: eu}}
  prod-us-1: {labels: {env: prod, region: us, pci: "true"}}
  prod-us-2: {labels: {env: prod, region: us}}
  prod-ap-1:
    labels: {env: prod, region: ap}
    # It has less traffic than the others.
    values: {app: {replicas: {max: 6}}}

# Each is a folder with settings, output and a ledger file of its own.
units:
  - {path: platform/*}
  - {path: teams/blog, namespaces: [blog], after: [ingress]}
  - {path: teams/maps, namespaces: [maps], after: [ingress], clusters: region!=ap}
