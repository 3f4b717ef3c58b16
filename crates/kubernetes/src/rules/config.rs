//! Rules for ConfigMaps and Secrets. No message holds a value of either.

use opless_data::diagnostic::Report;
use opless_data::node::Node;

use super::field::FieldChecks;
use crate::syntax::Syntax;

const DATA_BYTES: usize = 1 << 20;

pub fn config_map(object: &Node, report: &mut Report) {
    let text = &object["data"];
    let binary = &object["binaryData"];
    data(object, text, binary, report);
    for entry in binary.entries() {
        if let Some(other) = text.get(&entry.key) {
            report
                .error(&entry.node, "has a key that is in `data` too")
                .against(other)
                .hint("keep only one of them");
        }
    }
}

pub fn secret(object: &Node, report: &mut Report) {
    let text = &object["stringData"];
    let binary = &object["data"];
    let kind = &object["type"];
    data(object, text, binary, report);
    let lacks = |key: &&str| text.get(key).or(binary.get(key)).is_none();
    let missing = match kind.text().strip_prefix("kubernetes.io/") {
        Some("tls") => ["tls.crt", "tls.key"].into_iter().find(lacks),
        Some("dockerconfigjson") => Some(".dockerconfigjson").filter(lacks),
        Some("dockercfg") => Some(".dockercfg").filter(lacks),
        Some("ssh-auth") => Some("ssh-privatekey").filter(lacks),
        Some("basic-auth") if lacks(&"username") => Some("password").filter(lacks),
        Some("service-account-token") => {
            if object["metadata"]["annotations"]["kubernetes.io/service-account.name"]
                .text()
                .is_empty()
            {
                report.error(kind, "needs the annotation `kubernetes.io/service-account.name`");
            }
            None
        }
        _ => None,
    };
    if let Some(key) = missing {
        report.error(
            kind,
            format!("is {}, which needs the key `{key}` in `data` or `stringData`", kind.quoted()),
        );
    }
}

fn data(object: &Node, text: &Node, base64: &Node, report: &mut Report) {
    let mut bytes = 0;
    for entry in text.entries() {
        report.key_syntax(entry, Syntax::ConfigKey);
        bytes += entry.node.text().len();
    }
    for entry in base64.entries().iter().filter(|entry| !text.has(&entry.key)) {
        report.key_syntax(entry, Syntax::ConfigKey);
        bytes +=
            entry.node.text().bytes().filter(|byte| !matches!(byte, b'=' | b'\n' | b'\r')).count()
                * 3
                / 4;
    }
    if bytes > DATA_BYTES {
        report
            .error(object, format!("may hold at most {DATA_BYTES} bytes of data, not {bytes}"))
            .hint("split it into several");
    }
}
