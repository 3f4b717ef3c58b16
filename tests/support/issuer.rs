//! A stand-in for cert-manager: issues Certificates with the `openssl` command, as their specs and
//! Issuers say. A Secret is a folder of its name, with `tls.crt`, `tls.key` and `ca.crt`.

use super::kamaji::{items, text};
use super::{Run, Scratch, program};
use serde_json::Value;
use std::fs;
use std::path::PathBuf;

pub struct Secrets(Scratch);

impl Secrets {
    /// Issues each Certificate among `objects`. Panics if one names an issuer that never becomes
    /// ready.
    pub fn issue(objects: &[Value]) -> Secrets {
        let secrets = Secrets(Scratch::new());
        let mut pending: Vec<_> =
            objects.iter().filter(|object| object["kind"] == "Certificate").collect();
        while !pending.is_empty() {
            let before = pending.len();
            pending.retain(|certificate| !secrets.try_issue(&certificate["spec"], objects));
            assert!(pending.len() < before, "no issuer is ready for {}", pending[0]);
        }
        secrets
    }

    pub fn file(&self, secret: &str, key: &str) -> PathBuf {
        self.0.path().join(secret).join(key)
    }

    pub fn read(&self, secret: &str, key: &str) -> String {
        self.0.read(self.file(secret, key))
    }

    /// Issues one Certificate, anew if it exists. False if its issuer is not ready.
    pub fn try_issue(&self, spec: &Value, objects: &[Value]) -> bool {
        let secret = text(&spec["secretName"]);
        let reference = &spec["issuerRef"];
        let issuer = &crate::support::find(
            objects,
            text(&reference["kind"]),
            text(&reference["name"]),
        )["spec"];
        let ca = issuer["selfSigned"].is_null().then(|| text(&issuer["ca"]["secretName"]));
        if ca.is_some_and(|ca| !self.file(ca, "tls.crt").exists()) {
            return false;
        }
        let key = &spec["privateKey"];
        assert!(
            key["algorithm"] == "RSA" && key["encoding"] == "PKCS1",
            "the stand-in cannot make {key}"
        );
        let hours: u32 =
            text(&spec["duration"]).trim_end_matches('h').parse().expect("a duration is in hours");

        self.0.write(self.file(secret, "openssl.cnf"), configuration(spec));
        let openssl = |args: &str| {
            Run::of(
                program("openssl")
                    .current_dir(self.0.path().join(secret))
                    .args(args.split_whitespace()),
            )
            .success()
        };
        openssl(&format!("genrsa -traditional -out tls.key {}", key["size"]));
        let signer =
            ca.map(|ca| format!("-CA ../{ca}/tls.crt -CAkey ../{ca}/tls.key")).unwrap_or_default();
        openssl(&format!(
            "req -new -x509 -config openssl.cnf -key tls.key -out tls.crt -days {} {signer}",
            hours / 24
        ));
        fs::copy(self.file(ca.unwrap_or(secret), "tls.crt"), self.file(secret, "ca.crt"))
            .expect("the CA is copied");
        true
    }
}

/// The subject and extensions that `spec` asks for, and no others.
fn configuration(spec: &Value) -> String {
    let mut lines = vec![
        "[req]\nprompt=no\ndistinguished_name=subject\nx509_extensions=extensions\n[subject]"
            .into(),
    ];
    lines.extend(items(&spec["subject"]["organizations"]).map(|name| format!("O={}", text(name))));
    lines.push(format!("CN={}\n[extensions]", text(&spec["commonName"])));
    lines.push(format!("basicConstraints=critical,CA:{}", spec["isCA"] == true));

    let mut usages = Vec::new();
    let mut extended = Vec::new();
    for usage in items(&spec["usages"]).map(text) {
        match usage {
            "digital signature" => usages.push("digitalSignature"),
            "key encipherment" => usages.push("keyEncipherment"),
            "cert sign" => usages.push("keyCertSign"),
            "server auth" => extended.push("serverAuth"),
            "client auth" => extended.push("clientAuth"),
            _ => panic!("the stand-in does not know the usage {usage}"),
        }
    }
    let dns = items(&spec["dnsNames"]).map(|name| format!("DNS:{}", text(name)));
    let names: Vec<_> =
        dns.chain(items(&spec["ipAddresses"]).map(|ip| format!("IP:{}", text(ip)))).collect();
    let lists = [
        ("keyUsage", usages.join(",")),
        ("extendedKeyUsage", extended.join(",")),
        ("subjectAltName", names.join(",")),
    ];
    lines.extend(
        lists
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(name, list)| format!("{name}={list}")),
    );
    lines.join("\n") + "\n"
}
