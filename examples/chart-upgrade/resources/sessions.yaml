apiVersion: opless.dev/v1
kind: ChartRelease
metadata: {name: sessions, namespace: retail}
spec:
  chart: cache
  values: {megabytes: 256}
