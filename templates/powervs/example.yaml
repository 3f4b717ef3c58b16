# The resources that `opless new --from-builtin powervs` starts a project with.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: IBMPowerVSCluster
metadata:
  name: prod
  annotations:
    powervs.cluster.x-k8s.io/create-infra: "true"
spec:
  serviceInstanceID: ws1
  network: {}
  zone: dal10
  resourceGroup: {name: ops}
  vpc: {region: us-south}
  dhcpServer: {name: prod}
