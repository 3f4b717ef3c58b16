//! The observer as the manual installs it: its image, role and security context, with git over SSH.

use std::path::Path;

use serde_json::json;

use super::eventually;
use super::images::Images;
use super::network::Network;
use super::node::{Node, is_rolled_out};
use crate::support::cluster::list;
use crate::support::integrations::{Origin, Page, edit, project, sh};
use crate::support::{Run, Scratch, repo};

const GIT_HOST: &str = "git.default.svc.cluster.local";
const RENDERED: &str = "apps/shop/rendered/local/retail";

/// `archive` has the observer's image, under the name in the shipped manifests. The test of the
/// images calls this, since building one takes longer than all of this.
pub fn follows_the_cluster(archive: &Path) {
    let network = Network::new();
    let mut images = Images::new();
    images.add("git-server:test", &images.debian("git-server"), "sh");
    let node = Node::cluster(&network, "shop", 1, &images);
    node.import(&format!("cat {archive:?}"));

    let checkout = project("apps/shop");
    sh(checkout.path(), "cd apps/shop; rm -r observed.yaml opless-ledger");
    sh(checkout.path(), "echo 'output: rendered' >> apps/shop/opless.yaml");
    let origin = Origin::of(&checkout);
    serve_git(&node, &origin, &checkout);
    install(&node, &checkout);
    the_watcher_commits_a_new_address(&node, &origin);
    a_job_commits_the_next_one(&node, &origin);
}

/// Runs sshd in a pod. `folder` gets the files `identity` and `known_hosts`.
fn serve_git(node: &Node, origin: &Origin, folder: &Scratch) {
    let keygen = repo().join(".tools/debian/git-server/usr/bin/ssh-keygen");
    let keys = format!(
        "for key in identity host; do {keygen:?} -q -t ed25519 -N '' -f $key; done
         echo {GIT_HOST} $(cat host.pub) > known_hosts"
    );
    sh(folder.path(), &keys);
    let sshd = "mkdir -p /run/sshd; exec /usr/sbin/sshd -D -e -f /dev/null -h /keys/host \
                -o AuthorizedKeysFile=/keys/identity.pub -o StrictModes=no";
    let container = json!({
        "name": "sshd",
        "image": "git-server:test",
        "args": ["-c", sshd],
        "readinessProbe": {"tcpSocket": {"port": 22}, "periodSeconds": 1},
        "volumeMounts": [{"name": "keys", "mountPath": "/keys"}, {"name": "git", "mountPath": "/team"}],
    });
    let volumes = json!([
        {"name": "keys", "hostPath": {"path": folder.path()}},
        {"name": "git", "hostPath": {"path": origin.0.path()}},
    ]);
    let metadata = json!({"name": "git", "labels": {"app": "git"}});
    let pod = json!({"containers": [container], "volumes": volumes});
    let service = json!({"selector": {"app": "git"}, "ports": [{"port": 22}]});
    node.api.apply(&list(&[
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service}),
    ]));
    node.api.kubectl("wait pod/git --for=condition=Ready --timeout=300s");
}

/// Only the repository's address differs from the shipped files.
fn install(node: &Node, checkout: &Scratch) {
    checkout.copy("deploy/observer", "deploy/observer");
    let address = format!("{GIT_HOST}/team/origin.git");
    edit(checkout, "deploy/observer/base.yaml", "git.example.com/team/platform.git", &address);
    let script = &Page::named("observer").blocks("sh")[0];
    Run::of(node.api.program("sh").current_dir(checkout.path()).args(["-ec", script])).success();
}

fn the_watcher_commits_a_new_address(node: &Node, origin: &Origin) {
    eventually("the watcher is Ready", || {
        is_rolled_out(&node.api.get("deployment opless-observer -n opless"))
    });
    let confined = "id -u; grep -e CapEff -e ^Seccomp: /proc/1/status; ! touch /var/tmp/file";
    let shown = node.api.exec("deployment/opless-observer -n opless", confined).success().stdout;
    assert_eq!(shown, "10001\nCapEff:\t0000000000000000\nSeccomp:\t2\n");
    let account = "--as=system:serviceaccount:opless:opless-observer";
    node.api.try_kubectl(&format!("get secrets -A {account}")).exits(1).says("Forbidden");
    assert_eq!(origin.file(&format!("{RENDERED}/deployment_shop.yaml")), "");

    node.api.kubectl("create namespace retail");
    node.api.apply(&origin.file(&format!("{RENDERED}/service_shop.yaml")));
    node.balance("retail", "shop", "198.51.100.1");
    eventually("the address is committed", || {
        origin.file(&format!("{RENDERED}/deployment_shop.yaml")).contains("198.51.100.1")
    });
    assert_eq!(origin.authors().last().unwrap(), "opless");
}

fn a_job_commits_the_next_one(node: &Node, origin: &Origin) {
    node.api.kubectl("delete deployment opless-observer -n opless --cascade=foreground");
    node.balance("retail", "shop", "198.51.100.2");
    let cron_job = repo().join("deploy/observer/cronjob.yaml");
    node.api.kubectl(&format!("apply -f {}", cron_job.display()));
    node.api.kubectl("create job now --from=cronjob/opless-observer -n opless");
    eventually("the Job has succeeded", || {
        node.api.get("job now -n opless")["status"]["succeeded"] == 1
    });
    assert!(origin.file(&format!("{RENDERED}/deployment_shop.yaml")).contains("198.51.100.2"));
}
