//! A stand-in for a kubelet: gives a container a folder that holds what it mounts, and nothing
//! else, and moves the paths in its flags and configuration files there.

use super::{items, text};
use crate::support::issuer::Secrets;
use crate::support::{Run, Scratch, files, find, program};
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::Command;

pub struct Container {
    pub root: Scratch,
    spec: Value,
}

impl Container {
    /// Lays out the container `name` of `pod`. Panics if a flag names a file that it does not
    /// mount.
    pub fn lay_out(pod: &Value, name: &str, objects: &[Value], secrets: &Secrets) -> Container {
        let named = |list: &str, name: &str| {
            items(&pod[list]).find(|item| item["name"] == name).expect("it is in the pod")
        };
        let container = Container { root: Scratch::new(), spec: named("containers", name).clone() };
        for mount in items(&container.spec["volumeMounts"]) {
            let volume = named("volumes", text(&mount["name"]));
            let folder = Path::new(text(&mount["mountPath"]).trim_start_matches('/'));
            for source in items(&volume["projected"]["sources"]).chain([volume]) {
                for item in items(&source["secret"]["items"]) {
                    let content = secrets.read(text(&source["secret"]["name"]), text(&item["key"]));
                    container.root.write(folder.join(text(&item["path"])), content);
                }
                if let Some(name) = source["configMap"]["name"].as_str() {
                    for (key, content) in
                        find(objects, "ConfigMap", name)["data"].as_object().expect("it has data")
                    {
                        container.root.write(folder.join(key), container.relocate(text(content)));
                    }
                }
            }
        }
        for (flag, value) in
            items(&container.spec["args"]).filter_map(|arg| text(arg).split_once('='))
        {
            let missing =
                value.starts_with("/etc/") && !Path::new(&container.relocate(value)).is_file();
            assert!(!missing, "{flag} of {name} names {value}, which is not mounted");
        }
        container
    }

    /// The container's command. The API server's default is to listen on every interface, and the
    /// others are told to.
    pub fn command(&self) -> Command {
        let mut command = program(text(&self.spec["command"][0]));
        command
            .args(items(&self.spec["args"]).map(|arg| self.relocate(text(arg))))
            .arg("--bind-address=127.0.0.1");
        command
    }

    pub fn passes_its_probes(&self) -> bool {
        ["startupProbe", "livenessProbe", "readinessProbe"].iter().all(|probe| {
            let get = &self.spec[probe]["httpGet"];
            assert_eq!(get["scheme"], "HTTPS");
            get_anonymously(&get["port"], text(&get["path"])).is_some()
        })
    }

    pub fn holds(&self, content: &str) -> bool {
        files(self.root.path())
            .iter()
            .any(|file| fs::read_to_string(file).is_ok_and(|text| text == content))
    }

    pub fn relocate(&self, text: &str) -> String {
        let moved = |text: String, folder: &&str| {
            text.replace(folder, &format!("{}{folder}", self.root.path().display()))
        };
        ["/etc/kubernetes/", "/run/konnectivity/"].iter().fold(text.to_owned(), moved)
    }
}

/// The body of an HTTPS reply from a loopback port, if its status is 200. Like a kubelet's probe,
/// the request has no credentials and trusts any certificate.
pub fn get_anonymously(port: impl std::fmt::Display, path: &str) -> Option<String> {
    let mut client = program("openssl");
    client.args(["s_client", "-quiet", "-connect", &format!("127.0.0.1:{port}")]);
    let reply = Run::with_stdin(&mut client, format!("GET {path} HTTP/1.0\r\n\r\n")).stdout;
    let (head, body) = reply.split_once("\r\n\r\n")?;
    head.starts_with("HTTP/1.0 200").then(|| body.to_owned())
}
