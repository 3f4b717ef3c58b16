apiVersion: v1
kind: Service
metadata: {name: front, namespace: default}
status: {loadBalancer: {}}
