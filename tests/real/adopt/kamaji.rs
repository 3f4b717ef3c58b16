use super::{SERVER_SIDE, Site, block};
use crate::support::cluster::Cluster;

const PAGE: &str = "docs/packs/kamaji.md";
const TENANT: &str = "
apiVersion: kamaji.clastix.io/v1alpha1
kind: TenantControlPlane
metadata: {name: acme, finalizers: [finalizer.kamaji.clastix.io, finalizer.kamaji.clastix.io/soot]}
spec:
  controlPlane: {service: {serviceType: LoadBalancer}}
  kubernetes: {version: v1.34.3, kubelet: {}}
  networkProfile: {address: 203.0.113.7}
  addons: {konnectivity: {}}
status: {storage: {dataStoreName: default, setup: {schema: 5e1f_acme, user: 5e1f_user}}}
";

pub fn take_over(cluster: &Cluster) {
    let site = Site { flags: &["--cluster", "local"], ..Site::new(cluster, "tenants") };
    let owners = site.create("kamaji", TENANT, &[]);
    site.create("kamaji", include_str!("kamaji.yaml"), &owners);
    let before = site.objects();

    site.dir.copy("fixtures/kamaji/_stores", ".");
    site.dir.write(
        "opless.yaml",
        "{apiVersion: opless.dev/v1, kind: Project, observed: [observed.yaml]}",
    );
    site.sh(&block(PAGE, "kubectl -n tenants get tenantcontrolplane acme"));
    site.opless(&["observe"]).success();
    let report = site.hazards(&[
        "set spec.dataStoreSchema to 5e1f_acme",
        "set spec.dataStoreUsername to 5e1f_user",
        "the Secret acme-sa-certificate has no `tls.key`",
        "the Secret acme-front-proxy-ca has no `tls.key`",
        "Deployment tenants/acme: deleting TenantControlPlane tenants/acme would delete it",
        "Secret tenants/acme-ca: deleting TenantControlPlane tenants/acme would delete it",
        "Secret tenants/acme-admin-kubeconfig: no manifest replaces it",
        "Secret tenants/acme-datastore-config: with the operator gone, the finalizer",
        "TenantControlPlane tenants/acme: with the operator gone, the finalizer \
         `finalizer.kamaji.clastix.io/soot`",
        "containers[name=kube-controller-manager].volumeMounts[mountPath=/etc/kubernetes/pki]",
    ]);
    assert!(report.contains("restarts pods         Deployment tenants/acme\n"), "{report}");

    let tenant = site.dir.read("tenant.yaml").replace(
        "\nspec:\n",
        "\nspec:\n  dataStoreSchema: 5e1f_acme\n  dataStoreUsername: 5e1f_user\n",
    );
    site.dir.write("tenant.yaml", tenant);
    site.sh(&block(PAGE, "sa-certificate"));
    site.hazards(&["it needs ClusterIssuer kamaji-etcd, which neither exists nor is rendered"]);
    site.create_issuer("kamaji-etcd");
    site.accept_the_rest();
    site.run_script();
    site.hazards(&[]);
    site.sync(SERVER_SIDE, "kamaji");
    site.delete(&owners);
    let report = site.hazards(&[]);
    assert!(
        report.contains("left behind           Secret tenants/acme-admin-kubeconfig\n"),
        "{report}"
    );
    site.still_has(&before);

    let now = site.objects();
    let api_server = &now["Deployment/acme"]["spec"]["template"]["spec"]["containers"][0];
    assert!(api_server["args"].as_array().unwrap().contains(&"--etcd-prefix=/5e1f_acme".into()));
    assert_eq!(
        now["Secret/acme-sa-certificate"]["data"]["tls.key"],
        before["Secret/acme-sa-certificate"]["data"]["sa.key"]
    );
    let old = &before["Secret/acme-front-proxy-ca-certificate"]["data"];
    assert_eq!(now["Secret/acme-front-proxy-ca"]["data"]["tls.key"], old["front-proxy-ca.key"]);
}
