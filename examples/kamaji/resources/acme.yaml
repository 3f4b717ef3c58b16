# It names no address. The load balancer's is observed, and goes into the certificate and the tenant's manifests.
apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata: {name: acme, namespace: tenants}
spec:
  controlPlane:
    service: {serviceType: LoadBalancer}
  kubernetes: {version: v1.34.3, kubelet: {}}
  addons: {coreDNS: {}, kubeProxy: {}}
