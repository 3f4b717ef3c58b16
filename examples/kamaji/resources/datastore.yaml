# The etcd that tenants share. The ClusterIssuer kamaji-etcd must hold its CA.
apiVersion: kamaji.clastix.io/v1alpha1
kind: DataStore
metadata: {name: default}
spec:
  driver: etcd
  endpoints: ["etcd.storage.svc:2379"]
  tlsConfig:
    certificateAuthority:
      certificate: {secretReference: {name: etcd-ca, namespace: storage, keyPath: tls.crt}}
      privateKey: {secretReference: {name: etcd-ca, namespace: storage, keyPath: tls.key}}
    clientCertificate:
      certificate: {secretReference: {name: etcd-root, namespace: storage, keyPath: tls.crt}}
      privateKey: {secretReference: {name: etcd-root, namespace: storage, keyPath: tls.key}}
