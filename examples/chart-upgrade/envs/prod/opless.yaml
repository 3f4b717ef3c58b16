apiVersion: opless.dev/v1
kind: Project
charts:
  cache: {path: ../../charts/cache-1.0.0}
patches:
  - target: {kind: ChartRelease, name: sessions}
    patch: {spec: {values: {replicaCount: 3}}}
