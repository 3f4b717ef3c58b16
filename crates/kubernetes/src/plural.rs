//! The other names of a kind: its plural where its CRD is not at hand, and its short name.

/// Those that kubectl takes for the kinds that people write.
const SHORT_NAMES: [(&str, &str); 20] = [
    ("cj", "CronJob"),
    ("cm", "ConfigMap"),
    ("crd", "CustomResourceDefinition"),
    ("deploy", "Deployment"),
    ("ds", "DaemonSet"),
    ("hpa", "HorizontalPodAutoscaler"),
    ("ing", "Ingress"),
    ("limits", "LimitRange"),
    ("netpol", "NetworkPolicy"),
    ("ns", "Namespace"),
    ("pc", "PriorityClass"),
    ("pdb", "PodDisruptionBudget"),
    ("po", "Pod"),
    ("pv", "PersistentVolume"),
    ("pvc", "PersistentVolumeClaim"),
    ("quota", "ResourceQuota"),
    ("sa", "ServiceAccount"),
    ("sc", "StorageClass"),
    ("sts", "StatefulSet"),
    ("svc", "Service"),
];

/// The kind that `name` is short for, in any letter case.
pub fn kind_of_short_name(name: &str) -> Option<&'static str> {
    SHORT_NAMES.iter().find(|(short, _)| short.eq_ignore_ascii_case(name)).map(|(_, kind)| *kind)
}

/// By the convention that CRD generators follow.
pub fn guess_plural(kind: &str) -> String {
    let name = kind.to_ascii_lowercase();
    match name.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "z", "ch", "sh"].iter().any(|end| name.ends_with(end)) => name + "es",
        None => name + "s",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn plurals_follow_english() {
        let plurals = ["App", "Policy", "Gateway", "Class", "Box", "Mesh"].map(super::guess_plural);
        assert_eq!(plurals, ["apps", "policies", "gateways", "classes", "boxes", "meshes"]);
    }
}
