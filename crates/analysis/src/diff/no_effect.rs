//! Updates that a server takes, and that leave a pod with rights which the user took away. The
//! server derived a field when it created the object, and an apply does not derive it again.

use opless_data::diagnostic::{Fault, Report};
use opless_data::node::Node;
use opless_kubernetes::rules::pod_of;
use opless_kubernetes::server::{Update, stored};

/// A warning for each such field of the manifest `new`.
pub fn check(update: &Update, new: &Node) -> Vec<Fault> {
    let mut report = Report::new(new);
    if update.builtin_type().is_none() {
        return Vec::new();
    }
    let meant = stored(new, None);
    let kept = update.after();
    let types = |policy: &Node| policy["spec"]["policyTypes"].items().len();
    if types(kept) < types(&meant) {
        report
            .warning(&new["spec"]["egress"], "is not enforced, since the live `policyTypes` stays")
            .hint("state `policyTypes: [Ingress, Egress]`");
    }
    if let (Some(pod), Some(meant), Some(kept)) = (pod_of(new), pod_of(&meant), pod_of(kept)) {
        let account = &kept["spec"]["serviceAccountName"];
        if *account != meant["spec"]["serviceAccountName"] {
            report
                .warning(&pod["spec"], format!("keeps the ServiceAccount {}", account.quoted()))
                .hint("state `serviceAccountName`; for none, write `default`");
        }
    }
    report.into_faults()
}
