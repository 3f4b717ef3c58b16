use super::{SERVER_SIDE, Site, block};
use crate::support::cluster::Cluster;

const PAGE: &str = "docs/packs/kong.md";
/// The operator has written its Services' names into the ControlPlane.
const PLANES: &str = "
apiVersion: gateway-operator.konghq.com/v1beta1
kind: DataPlane
metadata: {name: shop}
spec:
  resources: {podDisruptionBudget: {spec: {minAvailable: 3}}}
  deployment:
    scaling: {horizontal: {minReplicas: 4, maxReplicas: 20}}
    podTemplateSpec: {spec: {containers: [{name: proxy, image: 'kong:3.8'}]}}
---
apiVersion: gateway-operator.konghq.com/v1beta1
kind: ControlPlane
metadata: {name: shop, finalizers: [gateway-operator.konghq.com/cleanup-clusterrole]}
spec:
  dataplane: shop
  deployment:
    podTemplateSpec:
      spec:
        containers:
          - name: controller
            image: kong/kubernetes-ingress-controller:3.3.1
            env:
              - {name: CONTROLLER_KONG_ADMIN_SVC, value: edge/dataplane-admin-shop-m2n8b}
              - {name: CONTROLLER_PUBLISH_SERVICE, value: edge/dataplane-ingress-shop-q9d4z}
";

pub fn take_over(cluster: &Cluster) {
    let site = Site::new(cluster, "edge");
    let owners = site.create("manager", PLANES, &[]);
    site.create("manager", include_str!("kong.yaml"), &owners);
    let before = site.objects();

    site.sh(&block(PAGE, "kubectl -n edge get"));
    site.hazards(&[
        "set spec.network.services.ingress.name to dataplane-ingress-shop-q9d4z",
        "set spec.keep.adminService to dataplane-admin-shop-m2n8b",
        "set spec.keep.deployment to dataplane-shop-x7k2p",
        "set spec.keep.deployment to controlplane-shop-b5t6r",
        "CONTROLLER_PUBLISH_SERVICE names",
        "HorizontalPodAutoscaler edge/shop: it would leave the 8 pods of Deployment \
         edge/dataplane-shop-x7k2p",
        "PodDisruptionBudget edge/shop: it would leave the 8 pods",
        "Service edge/dataplane-ingress-shop-q9d4z: no manifest replaces it",
        "HorizontalPodAutoscaler edge/shop: deleting DataPlane edge/shop would delete it",
        "the finalizer `gateway-operator.konghq.com/wait-for-owner`",
    ]);

    site.dir.write("planes.yaml", block(PAGE, "keep:"));
    site.hazards(&["it needs ClusterIssuer kong-ca, which neither exists nor is rendered"]);
    site.create_issuer("kong-ca");
    site.accept_the_rest();
    site.hazards(&[
        "these fields of `manager` would survive the sync",
        "gateway-operator.konghq.com/spec-hash",
    ]);
    site.run_script();
    site.hazards(&[]);
    site.sync(SERVER_SIDE, "manager");
    site.delete(&owners);
    site.hazards(&[]);
    site.still_has(&before);

    let now = site.objects();
    assert_eq!(now["Deployment/dataplane-shop-x7k2p"]["spec"]["replicas"], 8);
    assert_eq!(now.keys().collect::<Vec<_>>(), before.keys().collect::<Vec<_>>());
    let limits = "/spec/template/spec/containers/0/resources/limits";
    let [old, new] =
        [&before, &now].map(|it| it["Deployment/dataplane-shop-x7k2p"].pointer(limits));
    assert_eq!(new.unwrap(), old.unwrap());
    let ingress = "Service/dataplane-ingress-shop-q9d4z";
    assert_eq!(now[ingress]["spec"], before[ingress]["spec"]);
}
