//! Asks a real API server for its verdict on one object at a time, in plain HTTP through `kubectl proxy`.

use crate::support::cluster::{Cluster, Options, Server};
use serde_json::Value;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

pub const TABLES: [&str; 2] = [
    include_str!("../../../src/kubernetes/schema/kubernetes.tsv"),
    include_str!("../../../src/kubernetes/schema/releases.tsv"),
];

pub struct Judge {
    _proxy: Server,
    pub cluster: Cluster,
    port: u16,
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

    fn request(&self, method: &str, path: &str, body: &str) -> Option<String> {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        let headers =
            format!("Host: 127.0.0.1\r\nContent-Type: application/apply-patch+yaml\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let status: u16 = head.split(' ').nth(1).unwrap().parse().unwrap();
        let message =
            serde_json::from_str::<Value>(body).ok().and_then(|body| Some(body["message"].as_str()?.to_owned()));
        match status {
            200 | 201 => None,
            // Server-side apply answers a wrong type, an unknown field or a repeated key with 500.
            400 | 403 | 404 | 405 | 409 | 422 | 500 => Some(message.unwrap_or_else(|| body.to_owned())),
            _ => panic!("no verdict on {path}: {response}"),
        }
    }
}

fn without_finalizers(object: &Value) -> Value {
    let mut object = object.clone();
    object["metadata"].as_object_mut().unwrap().remove("finalizers");
    object
}

fn path(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or("");
    let escaped = |pointer| text(pointer).bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    let row = format!("kind\t{}\t{}\t", text("/apiVersion"), text("/kind"));
    let plural = TABLES.iter().find_map(|table| table.split_once(&row)).unwrap().1.split('\t').next().unwrap();
    let root = if text("/apiVersion") == "v1" { "api" } else { "apis" };
    let namespace = match escaped("/metadata/namespace") {
        name if name.is_empty() => name,
        name => format!("/namespaces/{name}"),
    };
    format!("/{root}/{}{namespace}/{plural}/{}", text("/apiVersion"), escaped("/metadata/name"))
}
