//! The Secrets, ConfigMaps, claims, accounts, classes and issuers that an object refers to.

use opless_data::node::Node;
use opless_kubernetes::object::{ObjectId, group_of};
use smol_str::SmolStr;

const CLAIM: &str = "PersistentVolumeClaim";
const CERT_MANAGER: &str = "cert-manager.io";

/// By the key of a reference in a pod: the kind that it refers to, and the field with the name.
const REFERENCES: [(&str, &str, &str); 8] = [
    ("configMap", "ConfigMap", "name"),
    ("configMapKeyRef", "ConfigMap", "name"),
    ("configMapRef", "ConfigMap", "name"),
    ("persistentVolumeClaim", CLAIM, "claimName"),
    ("secret", "Secret", "name"),
    ("secret", "Secret", "secretName"),
    ("secretKeyRef", "Secret", "name"),
    ("secretRef", "Secret", "name"),
];

/// A kind without namespaces, as its `apiVersion`, its name and the field that names one.
type Class = (&'static str, &'static str, &'static str);

const CLASSES_OF_PODS: [Class; 2] = [
    ("scheduling.k8s.io/v1", "PriorityClass", "priorityClassName"),
    ("node.k8s.io/v1", "RuntimeClass", "runtimeClassName"),
];
const STORAGE_CLASS: Class = ("storage.k8s.io/v1", "StorageClass", "storageClassName");
const INGRESS_CLASS: Class = ("networking.k8s.io/v1", "IngressClass", "ingressClassName");
const GATEWAY_CLASS: Class = ("gateway.networking.k8s.io/v1", "GatewayClass", "gatewayClassName");

pub struct Need {
    pub id: ObjectId,
    pub by: ObjectId,
    /// Pods start without it.
    pub is_optional: bool,
    /// The version in which to ask for a class or an issuer. The other kinds are read anyway.
    pub api_version: Option<SmolStr>,
}

/// What the manifest of `id` needs. A class or an issuer that its `live` object names too is left
/// out: that works without it, or is no worse for the sync.
pub fn of(id: &ObjectId, manifest: &Node, live: Option<&Node>) -> Vec<Need> {
    let all = |object: &Node| {
        let mut collector = Collector { by: id, needs: Vec::new() };
        collector.object(object);
        collector.needs
    };
    let mut old = live.map(all).unwrap_or_default();
    old.retain(|need| need.api_version.is_some());
    let mut needs = all(manifest);
    needs.retain(|need| old.iter().all(|old| old.id != need.id));
    needs
}

struct Collector<'a> {
    by: &'a ObjectId,
    needs: Vec<Need>,
}

impl Collector<'_> {
    fn object(&mut self, object: &Node) {
        let spec = &object["spec"];
        let pods =
            [spec, &spec["template"]["spec"], &spec["jobTemplate"]["spec"]["template"]["spec"]];
        pods.into_iter().filter(|pod| pod.has("containers")).for_each(|pod| self.pod(pod));
        for template in spec["volumeClaimTemplates"].items() {
            let start = format!("{}-{}", template["metadata"]["name"].text(), self.by.name);
            for ordinal in 0..spec["replicas"].as_i64().unwrap_or(1).min(1000) {
                self.core(CLAIM, &format!("{start}-{ordinal}"), true);
            }
            self.class(STORAGE_CLASS, &template["spec"]);
        }
        match (self.by.group.as_str(), self.by.kind.as_str()) {
            // A claim that names its volume uses the class only as a label.
            ("", CLAIM) if spec["volumeName"].text().is_empty() => self.class(STORAGE_CLASS, spec),
            ("networking.k8s.io", "Ingress") => self.class(INGRESS_CLASS, spec),
            ("gateway.networking.k8s.io", "Gateway") => self.class(GATEWAY_CLASS, spec),
            _ => {}
        }
        self.issuers(object);
        spec["tls"]
            .items()
            .iter()
            .for_each(|it| self.core("Secret", it["secretName"].text(), true));
        self.core("Secret", made_secret(self.by, object).unwrap_or_default(), true);
    }

    fn pod(&mut self, pod: &Node) {
        self.references(pod);
        for secret in pod["imagePullSecrets"].items() {
            self.core("Secret", secret["name"].text(), true);
        }
        // Kubernetes makes the account `default` and the classes `system-*`.
        let account = pod["serviceAccountName"].as_str().unwrap_or(pod["serviceAccount"].text());
        if account != "default" {
            self.core("ServiceAccount", account, false);
        }
        for class @ (.., field) in CLASSES_OF_PODS {
            if !pod[field].text().starts_with("system-") {
                self.class(class, pod);
            }
        }
    }

    fn references(&mut self, node: &Node) {
        for entry in node.entries() {
            let is_optional = entry.node["optional"].as_bool() == Some(true);
            for (_, kind, field) in REFERENCES.iter().filter(|(key, ..)| entry.key == *key) {
                self.core(kind, entry.node[*field].text(), is_optional);
            }
        }
        node.children().for_each(|child| self.references(child));
    }

    /// By the conventions of cert-manager.
    fn issuers(&mut self, object: &Node) {
        let reference = &object["spec"]["issuerRef"];
        let annotations = &object["metadata"]["annotations"];
        let noted = |name: &str| annotations[format!("{CERT_MANAGER}/{name}").as_str()].as_str();
        let group = reference["group"].as_str().or(noted("issuer-group"));
        let group = group.filter(|group| !group.is_empty()).unwrap_or(CERT_MANAGER);
        let kind = reference["kind"].as_str().or(noted("issuer-kind")).filter(|it| !it.is_empty());
        let name = reference["name"].as_str().filter(|_| self.by.group == CERT_MANAGER);
        let named = [
            (kind.unwrap_or("Issuer"), name.or(noted("issuer"))),
            ("ClusterIssuer", noted("cluster-issuer")),
        ];
        for (kind, name) in named {
            let namespace = if kind.contains("Cluster") { "" } else { &self.by.namespace };
            self.asked_for(&format!("{group}/v1"), kind, namespace, name.unwrap_or_default());
        }
    }

    fn class(&mut self, (api_version, kind, field): Class, holder: &Node) {
        self.asked_for(api_version, kind, "", holder[field].text());
    }

    fn asked_for(&mut self, api_version: &str, kind: &str, namespace: &str, name: &str) {
        let group = group_of(api_version).into();
        let id = ObjectId { group, ..ObjectId::core(kind, namespace, name) };
        self.add(id, false, Some(api_version.into()));
    }

    fn core(&mut self, kind: &str, name: &str, is_optional: bool) {
        self.add(ObjectId::core(kind, &self.by.namespace, name), is_optional, None);
    }

    fn add(&mut self, id: ObjectId, is_optional: bool, api_version: Option<SmolStr>) {
        if !id.name.is_empty() {
            self.needs.push(Need { id, by: self.by.clone(), is_optional, api_version });
        }
    }
}

/// The Secret that a custom resource asks its controller for, by the conventions of cert-manager,
/// External Secrets and Sealed Secrets.
pub fn made_secret<'a>(id: &'a ObjectId, object: &'a Node) -> Option<&'a str> {
    let spec = &object["spec"];
    if !id.group.contains('.') {
        return None;
    }
    let by_kind =
        id.kind.ends_with("Secret").then(|| spec["target"]["name"].as_str().unwrap_or(&id.name));
    spec["secretName"].as_str().filter(|_| id.group == CERT_MANAGER).or(by_kind)
}
