apiVersion: opless.dev/v1
kind: Project
charts:
  cache: {path: ../../charts/cache-1.0.0}
