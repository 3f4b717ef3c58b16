# What KubeSlice's worker operator makes for a slice's router and for a server gateway, with shorter pods.
apiVersion: v1
kind: Service
metadata: {name: kubeslice-dns}
spec: {ports: [{port: 53}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: slice-router}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: vpn-gateway-server}
---
apiVersion: v1
kind: Secret
metadata: {name: red-east-west-3}
stringData: {ovpnConfigFile: none}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vl3-slice-router-red, ownerReferences: [$Slice]}
spec:
  selector:
    matchLabels: &router
      networkservicemesh.io/app: vl3-nse-red
      networkservicemesh.io/impl: vl3-service-red
      spiffe.io/spiffe-id: "true"
      kubeslice.io/pod-type: router
      kubeslice.io/slice: red
  template:
    metadata: {labels: *router}
    spec:
      containers:
        - name: vl3-nse
          image: aveshasystems/cmd-nse-vl3:1.0.6
          env: [{name: NSM_VL3_PREFIX, value: 10.1.16.0/20}]
---
apiVersion: v1
kind: Service
metadata: {name: vl3-slice-router-red, ownerReferences: [$Slice]}
spec:
  selector: {networkservicemesh.io/app: vl3-nse-red, networkservicemesh.io/impl: vl3-service-red, spiffe.io/spiffe-id: "true", kubeslice.io/pod-type: router, kubeslice.io/slice: red}
  ports: [{name: grpc, port: 5000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: red-east-west-pdb, ownerReferences: [$SliceGateway]}
spec:
  minAvailable: 1
  selector:
    matchLabels: {kubeslice.io/slice: red, kubeslice.io/slice-gw: red-east-west, kubeslice.io/pod-type: slicegateway}
---
# Each instance
apiVersion: apps/v1
kind: Deployment
metadata:
  name: $NAME
  labels: {kubeslice.io/slice: red, kubeslice.io/pod-type: slicegateway, kubeslice.io/slicegw: red-east-west}
  ownerReferences: [$SliceGateway]
spec:
  selector:
    matchLabels: &gateway
      networkservicemesh.io/app: red-east-west
      kubeslice.io/pod-type: slicegateway
      kubeslice.io/slice: red
      kubeslice.io/slice-gw: red-east-west
      kubeslice.io/slice-gw-dep: $NAME
  template:
    metadata: {labels: *gateway}
    spec:
      serviceAccountName: vpn-gateway-server
      containers:
        - name: kubeslice-sidecar
          image: aveshasystems/gw-sidecar:1.0.5
          env: [{name: NODE_IP, value: 192.0.2.10}, {name: VPN_MODE, value: SERVER}]
        - {name: kubeslice-openvpn-server, image: "aveshasystems/openvpn-server.alpine:1.0.4"}
      volumes: [{name: vpn-certs, secret: {secretName: red-east-west-3}}]
---
apiVersion: v1
kind: Service
metadata:
  name: svc-$NAME
  labels: {kubeslice.io/slice: red, kubeslice.io/slicegw: red-east-west}
  ownerReferences: [$SliceGateway]
spec:
  type: NodePort
  selector: {kubeslice.io/slice-gw: red-east-west, kubeslice.io/slice-gw-dep: $NAME}
  ports: [{port: 11194, protocol: UDP}]
