# What Kamaji makes for a tenant on etcd, with Konnectivity. Only the flags that matter here are kept, and no key is real.
apiVersion: v1
kind: Secret
metadata: {name: acme-ca, ownerReferences: [$TenantControlPlane]}
stringData: {ca.crt: ca.crt, ca.key: ca.key, tls.crt: tls.crt, tls.key: tls.key}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-front-proxy-ca-certificate, ownerReferences: [$TenantControlPlane]}
stringData: {front-proxy-ca.crt: front-proxy-ca.crt, front-proxy-ca.key: front-proxy-ca.key}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-sa-certificate, ownerReferences: [$TenantControlPlane]}
stringData: {sa.pub: sa.pub, sa.key: sa.key}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-api-server-certificate, ownerReferences: [$TenantControlPlane]}
stringData: {apiserver.crt: apiserver.crt, apiserver.key: apiserver.key}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-datastore-certificate, ownerReferences: [$TenantControlPlane]}
stringData: {ca.crt: ca.crt, server.crt: server.crt, server.key: server.key}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-datastore-config, ownerReferences: [$TenantControlPlane], finalizers: [finalizer.kamaji.clastix.io/datastore-secret]}
stringData: {DB_SCHEMA: DB_SCHEMA, DB_USER: DB_USER}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-admin-kubeconfig, ownerReferences: [$TenantControlPlane]}
stringData: {admin.conf: admin.conf}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-scheduler-kubeconfig, ownerReferences: [$TenantControlPlane]}
stringData: {scheduler.conf: scheduler.conf}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-controller-manager-kubeconfig, ownerReferences: [$TenantControlPlane]}
stringData: {controller-manager.conf: controller-manager.conf}
---
apiVersion: v1
kind: Secret
metadata: {name: acme-konnectivity-kubeconfig, ownerReferences: [$TenantControlPlane]}
stringData: {konnectivity-server.conf: konnectivity-server.conf}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: acme-konnectivity-egress-selector-configuration
  annotations: {kamaji.clastix.io/checksum: 0a1b}
  ownerReferences: [$TenantControlPlane]
data: {egress-selector-configuration.yaml: "kind: EgressSelectorConfiguration"}
---
apiVersion: v1
kind: Service
metadata:
  name: acme
  labels: {kamaji.clastix.io/project: kamaji, kamaji.clastix.io/name: acme, kamaji.clastix.io/component: service}
  ownerReferences: [$TenantControlPlane]
spec:
  type: LoadBalancer
  selector: {kamaji.clastix.io/name: acme}
  ports: [{name: kube-apiserver, port: 6443}, {name: konnectivity-server, port: 8132}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: acme
  labels: {kamaji.clastix.io/project: kamaji, kamaji.clastix.io/name: acme, kamaji.clastix.io/component: deployment}
  ownerReferences: [$TenantControlPlane]
spec:
  replicas: 2
  selector: {matchLabels: {kamaji.clastix.io/name: acme}}
  strategy: {rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}
  template:
    metadata:
      labels: {kamaji.clastix.io/name: acme, kamaji.clastix.io/component: deployment, component.kamaji.clastix.io/ca: 0a1b}
      annotations: {storage.kamaji.clastix.io/config: 2c3d}
    spec:
      serviceAccountName: default
      containers:
        - name: kube-apiserver
          image: registry.k8s.io/kube-apiserver:v1.34.3
          args: [--etcd-prefix=/5e1f_acme]
          volumeMounts:
            - {name: etc-kubernetes-pki, mountPath: /etc/kubernetes/pki, readOnly: true}
            - {name: etc-ca-certificates, mountPath: /etc/ca-certificates, readOnly: true}
        - name: kube-scheduler
          image: registry.k8s.io/kube-scheduler:v1.34.3
          volumeMounts: [{name: scheduler-kubeconfig, mountPath: /etc/kubernetes, readOnly: true}]
        - name: kube-controller-manager
          image: registry.k8s.io/kube-controller-manager:v1.34.3
          volumeMounts:
            - {name: controller-manager-kubeconfig, mountPath: /etc/kubernetes, readOnly: true}
            - {name: etc-kubernetes-pki, mountPath: /etc/kubernetes/pki, readOnly: true}
        - name: konnectivity-server
          image: registry.k8s.io/kas-network-proxy/proxy-server:v0.34.0
          volumeMounts:
            - {name: etc-kubernetes-pki, mountPath: /etc/kubernetes/pki, readOnly: true}
            - {name: konnectivity-server-kubeconfig, mountPath: /etc/kubernetes/konnectivity-server.conf, subPath: konnectivity-server.conf}
      volumes:
        - name: etc-kubernetes-pki
          projected:
            sources:
              - secret: {name: acme-api-server-certificate}
              - secret: {name: acme-ca, items: [{key: ca.crt, path: ca.crt}, {key: ca.key, path: ca.key}]}
              - secret: {name: acme-front-proxy-ca-certificate}
              - secret: {name: acme-sa-certificate}
        - {name: etc-ca-certificates, secret: {secretName: acme-ca}}
        - {name: scheduler-kubeconfig, secret: {secretName: acme-scheduler-kubeconfig}}
        - {name: controller-manager-kubeconfig, secret: {secretName: acme-controller-manager-kubeconfig}}
        - {name: konnectivity-server-kubeconfig, secret: {secretName: acme-konnectivity-kubeconfig}}
