use super::{SERVER_SIDE, Site, block};
use crate::support::cluster::Cluster;

const PAGE: &str = "docs/packs/kubeslice.md";
const OWNERS: &str = "
apiVersion: networking.kubeslice.io/v1beta1
kind: Slice
metadata: {name: red, finalizers: [networking.kubeslice.io/slice-finalizer]}
---
apiVersion: networking.kubeslice.io/v1beta1
kind: SliceGateway
metadata: {name: red-east-west, finalizers: [networking.kubeslice.io/slicegw-finalizer]}
spec: {sliceName: red}
";

/// The server is the cluster `east`. It has the octet 1, its keys were rotated twice, and one
/// instance was recycled.
pub fn take_over(cluster: &Cluster) {
    let site = Site {
        flags: &["--cluster", "east", "--context", "east="],
        ..Site::new(cluster, "kubeslice-system")
    };
    let owners = site.create("manager", OWNERS, &[]);
    let (shared, instance) =
        include_str!("kubeslice.yaml").split_once("# Each instance\n").unwrap();
    let instances =
        ["red-east-west-0-1", "red-east-west-1-0"].map(|name| instance.replace("$NAME", name));
    site.create("manager", &format!("{shared}{}", instances.join("---\n")), &owners);
    let before = site.objects();

    site.dir.write("opless.yaml", block(PAGE, "# opless.yaml")).write(
        "slice.yaml",
        block(PAGE, "# slice.yaml") + "  clusterIndexes: {east: 0, west: 1}\n",
    );
    site.dir.write("observed/west.yaml", "{apiVersion: opless.dev/v1, kind: Snapshot}");
    site.opless(&["observe"]).success();
    site.hazards(&[
        "set spec.clusterIndexes.east to 1",
        "set the value kubeslice.rotationCounts.red to 3",
        "add red-east-west-0-1 to the value kubeslice.recycled",
        "it needs Secret kubeslice-system/red-east-west-1, which neither exists nor is \
         rendered",
        "Deployment kubeslice-system/red-east-west-0-1 in cluster east: no manifest replaces it",
        "svc-red-east-west-1-0 in cluster east: deleting SliceGateway \
         kubeslice-system/red-east-west would delete it",
        "vl3-slice-router-red in cluster east: deleting Slice kubeslice-system/red would delete it",
        "the finalizer `networking.kubeslice.io/slicegw-finalizer`",
    ]);

    // With the right octets, the lower one would be the server.
    let slice =
        site.dir.read("slice.yaml").replace("east: 0", "east: 1").replace("west: 1", "west: 0");
    site.dir
        .write("slice.yaml", &slice)
        .write("opless.yaml", site.dir.read("opless.yaml") + &block(PAGE, "recycled:"));
    site.opless(&["observe"]).success();
    site.hazards(&["add {server: east, client: west} to spec.tunnels"]);
    site.dir.write("slice.yaml", slice + "  tunnels: [{server: east, client: west}]\n");
    site.sh("rm -r opless-ledger");
    site.opless(&["observe"]).success();

    site.hazards(&["it needs Namespace shop"]);
    site.kubectl(&["create", "namespace", "shop"], "");
    site.accept_the_rest();
    site.run_script();
    site.hazards(&[]);
    site.sync(SERVER_SIDE, "manager");
    site.delete(&owners);
    site.hazards(&[]);
    site.still_has(&before);
    let now = site.objects();
    let service = "Service/svc-red-east-west-0-1";
    let added: Vec<_> = now.keys().filter(|name| !before.contains_key(*name)).collect();
    assert_eq!(added, ["ConfigMap/vl3-slice-router-red"]);
    assert_eq!(now[service]["spec"]["ports"], before[service]["spec"]["ports"]);
}
