//! The Pod Security Standards, as each version of Kubernetes' own admission plugin applies them.

use opless_data::diagnostic::Report;
use opless_data::node::Node;
use opless_data::source::Origin;

use super::rules::{containers, pod_of};
use super::schema::Release;

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const ENFORCE_VERSION: &str = "pod-security.kubernetes.io/enforce-version";

const CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Privileged,
    Baseline,
    Restricted,
}

/// One level, in the version of one release.
#[derive(Clone, Copy, Debug)]
pub struct Standard {
    level: Level,
    minor: u8,
    /// Where it was asked for.
    pub origin: Origin,
}

impl Standard {
    /// `level` is the name of one.
    pub fn new(level: &Node, release: Release) -> Option<Standard> {
        let origin = level.origin;
        let level = match level.text() {
            "privileged" => Level::Privileged,
            "baseline" => Level::Baseline,
            "restricted" => Level::Restricted,
            _ => return None,
        };
        Some(Standard { level, minor: release.minor(), origin })
    }

    /// The one that the labels of a Namespace enforce.
    pub fn of_namespace(namespace: &Node, release: Release) -> Option<Standard> {
        let labels = &namespace["metadata"]["labels"];
        let pinned =
            labels[ENFORCE_VERSION].text().strip_prefix("v1.").and_then(|minor| minor.parse().ok());
        let standard = Standard::new(&labels[ENFORCE], release)?;
        Some(Standard { minor: standard.minor.min(pinned.unwrap_or(u8::MAX)), ..standard })
    }

    pub fn refuses_any(&self) -> bool {
        self.level != Level::Privileged
    }

    pub fn is_stricter_than(&self, other: &Standard) -> bool {
        self.level > other.level
    }

    /// Reports where the pods that `object` makes fall below the standard. `object` is the root of
    /// `report`.
    pub fn check(&self, object: &Node, report: &mut Report) {
        if self.level == Level::Privileged {
            return;
        }
        let Some(pod) = pod_of(object) else { return };
        let is_restricted = self.level == Level::Restricted;
        let name = if is_restricted { "restricted" } else { "baseline" };
        let mut check =
            Check { spec: &pod["spec"], minor: self.minor, name, is_restricted, report };
        check.baseline(&pod["metadata"]["annotations"]);
        if is_restricted {
            check.restricted();
        }
    }
}

struct Check<'a, 'r> {
    spec: &'a Node,
    minor: u8,
    name: &'static str,
    is_restricted: bool,
    report: &'a mut Report<'r>,
}

impl<'a> Check<'a, '_> {
    /// Refuses `node` if it is set to anything that `is_allowed` does not take.
    fn allow(&mut self, node: &Node, is_allowed: impl Fn(&Node) -> bool, hint: &str) {
        if !node.is_null() && !is_allowed(node) {
            let what = if node.is_map() { "set".to_owned() } else { node.quoted() };
            let predicate =
                format!("is {what}, which the {} Pod Security Standard forbids", self.name);
            self.report.error(node, predicate).hint(hint);
        }
    }

    fn allow_unset(&mut self, node: &Node) {
        self.allow(
            node,
            |node| [Node::from(""), 0.into(), false.into()].contains(node),
            "remove it",
        );
    }

    fn demand(&mut self, container: &Node, what: &str) {
        let predicate = format!("needs {what}, by the {} Pod Security Standard", self.name);
        match container.get("securityContext") {
            Some(context) => self.report.error(context, predicate),
            None => self.report.error(container, predicate).hint("set it under `securityContext`"),
        };
    }

    /// The pod's security context, and then each container's.
    fn contexts(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        [self.spec]
            .into_iter()
            .chain(containers(self.spec))
            .map(|holder| &holder["securityContext"])
    }

    /// Whether root in the pod is not root on the node, and the standard takes that into account.
    fn has_own_users(&self) -> bool {
        self.minor >= 35 && self.spec["hostUsers"].as_bool() == Some(false)
    }

    fn baseline(&mut self, annotations: &Node) {
        let spec = self.spec;
        let minor = self.minor;
        ["hostNetwork", "hostPID", "hostIPC"]
            .into_iter()
            .for_each(|key| self.allow_unset(&spec[key]));
        for volume in spec["volumes"].items() {
            self.allow(
                &volume["hostPath"],
                |_| false,
                "use an `emptyDir` or a PersistentVolumeClaim",
            );
        }
        for sysctl in spec["securityContext"]["sysctls"].items() {
            self.allow(
                &sysctl["name"],
                |name| is_safe_sysctl(name.text(), minor),
                "remove this sysctl",
            );
        }
        for entry in annotations.entries() {
            let is_confined = |node: &Node| {
                matches!(node.text(), "" | "runtime/default" | "docker/default")
                    || node.text().starts_with("localhost/")
            };
            if entry.key.starts_with("container.apparmor.security.beta.kubernetes.io/")
                || (minor < 19 && entry.key.contains("seccomp.security.alpha.kubernetes.io/"))
            {
                self.allow(&entry.node, is_confined, "use `runtime/default`");
            }
        }
        for context in self.contexts() {
            self.allow_unset(&context["privileged"]);
            self.allow_unset(&context["windowsOptions"]["hostProcess"]);
            let is_confined = |node: &Node| matches!(node.text(), "RuntimeDefault" | "Localhost");
            self.allow(&context["appArmorProfile"]["type"], is_confined, "use `RuntimeDefault`");
            self.allow(
                &context["seccompProfile"]["type"],
                |it| minor < 19 || is_confined(it),
                "use `RuntimeDefault`",
            );
            let labels = &context["seLinuxOptions"];
            self.allow(
                &labels["type"],
                |it| is_container_type(it.text(), minor),
                "use `container_t`",
            );
            self.allow_unset(&labels["user"]);
            self.allow_unset(&labels["role"]);
            if self.is_restricted || !self.has_own_users() {
                self.allow(&context["procMount"], |it| it.text() == "Default", "remove it");
            }
            let allowed = if self.is_restricted && minor >= 22 {
                &["NET_BIND_SERVICE"][..]
            } else {
                &CAPABILITIES
            };
            for added in context["capabilities"]["add"].items() {
                self.allow(
                    added,
                    |it| allowed.contains(&it.text()),
                    &format!("it allows {}", allowed.join(", ")),
                );
            }
        }
        for container in containers(spec) {
            container["ports"].items().iter().for_each(|port| self.allow_unset(&port["hostPort"]));
            let probes =
                ["livenessProbe", "readinessProbe", "startupProbe"].map(|key| &container[key]);
            let hooks = ["postStart", "preStop"].map(|key| &container["lifecycle"][key]);
            if minor >= 34 {
                for handler in probes.into_iter().chain(hooks) {
                    self.allow_unset(&handler["httpGet"]["host"]);
                    self.allow_unset(&handler["tcpSocket"]["host"]);
                }
            }
        }
    }

    fn restricted(&mut self) {
        let spec = self.spec;
        let minor = self.minor;
        for source in spec["volumes"]
            .items()
            .iter()
            .flat_map(Node::entries)
            .filter(|entry| entry.node.is_map())
        {
            // `baseline` has reported a `hostPath`.
            let is_allowed = source.key == "hostPath" || VOLUMES.contains(&source.key.as_str());
            self.allow(&source.node, |_| is_allowed, "mount it through a PersistentVolumeClaim");
        }
        let may_be_root = self.has_own_users();
        if !may_be_root {
            for context in self.contexts() {
                self.allow(
                    &context["runAsNonRoot"],
                    |it| it.as_bool() == Some(true),
                    "set it to `true`",
                );
                self.allow(
                    &context["runAsUser"],
                    |it| minor < 23 || it.as_i64() != Some(0),
                    "run as another user",
                );
            }
        }
        let is_linux = minor < 25 || spec["os"]["name"].text() != "windows";
        for container in containers(spec) {
            let context = &container["securityContext"];
            let is_set = |key: &str| context.has(key) || spec["securityContext"].has(key);
            if !may_be_root && !is_set("runAsNonRoot") {
                self.demand(container, "`runAsNonRoot: true`, here or on the pod");
            }
            if !is_linux {
                continue;
            }
            match &context["allowPrivilegeEscalation"] {
                _ if minor < 8 => {}
                unset if unset.is_null() => {
                    self.demand(container, "`allowPrivilegeEscalation: false`")
                }
                set => self.allow(set, |it| it.as_bool() == Some(false), "set it to `false`"),
            }
            if minor >= 19 && !is_set("seccompProfile") {
                self.demand(
                    container,
                    "`seccompProfile: {type: RuntimeDefault}`, here or on the pod",
                );
            }
            if minor >= 22
                && !context["capabilities"]["drop"].items().iter().any(|it| it.text() == "ALL")
            {
                self.demand(container, "`capabilities: {drop: [ALL]}`");
            }
        }
    }
}

fn is_container_type(name: &str, minor: u8) -> bool {
    matches!(name, "" | "container_t" | "container_init_t" | "container_kvm_t")
        || (name == "container_engine_t" && minor >= 31)
}

fn is_safe_sysctl(name: &str, minor: u8) -> bool {
    let since = match name.strip_prefix("net.ipv4.") {
        Some(
            "ip_local_port_range"
            | "ip_unprivileged_port_start"
            | "ping_group_range"
            | "tcp_syncookies",
        ) => 0,
        Some("ip_local_reserved_ports") => 27,
        Some(
            "tcp_fin_timeout"
            | "tcp_keepalive_intvl"
            | "tcp_keepalive_probes"
            | "tcp_keepalive_time",
        ) => 29,
        Some("tcp_rmem" | "tcp_wmem") => 32,
        Some("tcp_notsent_lowat" | "tcp_slow_start_after_idle") => 37,
        _ => return name == "kernel.shm_rmid_forced",
    };
    minor >= since
}
