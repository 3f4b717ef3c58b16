apiVersion: example.com/v1
kind: App
metadata: {name: shop, namespace: retail}
spec:
  image: busybox:1.37.0
  command: [sh, -c, "echo app_ready 1 > /tmp/metrics.txt && exec httpd -f -p 8080 -h /tmp"]
  metricsPath: /metrics.txt
