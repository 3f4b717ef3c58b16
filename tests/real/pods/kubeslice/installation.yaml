# What KubeSlice's installation gives a cluster, and an application that has joined the slice.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: kubeslice-system}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: vpn-gateway-server, namespace: kubeslice-system}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: vpn-gateway-client, namespace: kubeslice-system}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: slice-router, namespace: kubeslice-system}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: kubeslice-gateway-edge, namespace: kubeslice-system}}
  - apiVersion: v1
    kind: Service
    metadata: {name: kubeslice-dns, namespace: kubeslice-system}
    spec: {ports: [{port: 53, protocol: UDP}]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: shop
      namespace: default
      annotations: {networkservicemesh.io: "kernel://vl3-service-red/nsm0"}
    spec:
      containers:
        - name: web
          image: tools:test
          command: [sh, -c, "echo $(NODE) > /tmp/index.html && cp /bin/busybox /tmp/large && exec httpd -f -h /tmp"]
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
