# The client end of the tunnel from west to east. It names no port and no address.
apiVersion: worker.kubeslice.io/v1alpha1
kind: WorkerSliceGateway
metadata:
  name: red-west-east
spec:
  sliceName: red
  gatewayHostType: Client
  localGatewayConfig: {clusterName: west}
  remoteGatewayConfig: {clusterName: east, gatewayName: red-east-west, gatewaySubnet: 10.1.0.0/20}
