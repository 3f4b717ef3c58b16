//! Asks a real API server for its verdict on one object at a time, in plain HTTP through `kubectl
//! proxy`.

use crate::support::cluster::{Cluster, Options, Server};
use serde_json::Value;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

pub const TABLES: [&str; 2] = [
    include_str!("../../../crates/kubernetes/src/schema/kubernetes.tsv"),
    include_str!("../../../crates/kubernetes/src/schema/releases.tsv"),
];

pub struct Judge {
    _proxy: Server,
    pub cluster: Cluster,
    port: u16,
}

pub struct Answer {
    pub refusal: Option<String>,
    pub warnings: Vec<String>,
    /// As the server would store it, unless it refuses.
    pub object: Value,
}

impl Judge {
    pub fn start() -> Judge {
        Judge::start_with(Options::default())
    }

    pub fn start_with(options: Options) -> Judge {
        let cluster = Cluster::start_with(options);
        let (proxy, port) = cluster.proxy();
        Judge { _proxy: proxy, cluster, port }
    }

    /// Why the server refuses to apply `object`, if it does.
    pub fn refusal(&self, object: &Value) -> Option<String> {
        let path = path(object);
        let apply = format!("{path}?fieldManager=test&fieldValidation=Strict");
        let refusal = self.request("PATCH", &format!("{apply}&dryRun=All"), &object.to_string());
        if refusal.is_some() || object["kind"] != "Service" {
            return refusal;
        }
        // A dry run allocates no NodePort, so it does not notice one that is out of range.
        let refusal = self.request("PATCH", &apply, &object.to_string());
        if refusal.is_none() {
            self.request("PATCH", &apply, &without_finalizers(object).to_string());
            assert_eq!(self.request("DELETE", &path, ""), None);
        }
        refusal
    }

    /// Dry-runs the creation of `object` in the collection at `path`.
    pub fn create(&self, path: &str, object: &Value) -> Answer {
        self.send("POST", &format!("{path}?fieldValidation=Strict&dryRun=All"), &object.to_string())
    }

    /// The same by server-side apply, which checks types more strictly.
    pub fn apply(&self, path: &str, object: &Value) -> Answer {
        let name = object["metadata"]["name"].as_str().unwrap();
        self.send(
            "PATCH",
            &format!("{path}/{name}?fieldManager=test&dryRun=All"),
            &object.to_string(),
        )
    }

    fn request(&self, method: &str, path: &str, body: &str) -> Option<String> {
        self.send(method, path, body).refusal
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Answer {
        let form = if method == "POST" { "json" } else { "apply-patch+yaml" };
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        let headers = format!(
            "Host: 127.0.0.1\r\nContent-Type: application/{form}\r\nContent-Length: {}",
            body.len()
        );
        stream
            .write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let status: u16 = head.split(' ').nth(1).unwrap().parse().unwrap();
        let object: Value = serde_json::from_str(body).unwrap_or_default();
        let message = object["message"].as_str().map(str::to_owned);
        let refusal = match status {
            200 | 201 => None,
            // Server-side apply answers a wrong type, an unknown field or a repeated key with 500.
            400 | 403 | 404 | 405 | 409 | 422 | 500 => {
                Some(message.unwrap_or_else(|| body.to_owned()))
            }
            _ => panic!("no verdict on {path}: {response}"),
        };
        let warnings = head
            .lines()
            .filter_map(|line| line.strip_prefix("Warning: "))
            .map(str::to_owned)
            .collect();
        Answer { refusal, warnings, object }
    }
}

fn without_finalizers(object: &Value) -> Value {
    let mut object = object.clone();
    object["metadata"].as_object_mut().unwrap().remove("finalizers");
    object
}

pub fn path(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or("");
    let escaped =
        |pointer| text(pointer).bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    let row = format!("kind\t{}\t{}\t", text("/apiVersion"), text("/kind"));
    let plural = TABLES
        .iter()
        .find_map(|table| table.split_once(&row))
        .unwrap()
        .1
        .split('\t')
        .next()
        .unwrap();
    let root = if text("/apiVersion") == "v1" { "api" } else { "apis" };
    let namespace = match escaped("/metadata/namespace") {
        name if name.is_empty() => name,
        name => format!("/namespaces/{name}"),
    };
    format!("/{root}/{}{namespace}/{plural}/{}", text("/apiVersion"), escaped("/metadata/name"))
}
