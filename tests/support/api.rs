//! Calls an API server through `kubectl proxy`. To start kubectl for each poll would take more time
//! than the controllers do.
//!
//! A kind is written `apps/v1 Deployment`. A place is `NAMESPACE/NAME`, or a name alone.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use opless_kubernetes::plural::guess_plural;
use serde_json::Value;

/// The port of the proxy.
#[derive(Clone, Copy)]
pub struct Api(pub u16);

impl Api {
    /// Null if there is no such object.
    #[track_caller]
    pub fn get(self, kind: &str, place: &str) -> Value {
        match self.send("GET", &object_path(kind, place), "", &Value::Null) {
            (404, _) => Value::Null,
            answer => succeeded(answer),
        }
    }

    pub fn has(self, kind: &str, place: &str) -> bool {
        !self.get(kind, place).is_null()
    }

    /// With an empty `namespace`, those of all namespaces. The items have no `kind`.
    #[track_caller]
    pub fn list(self, kind: &str, namespace: &str) -> Vec<Value> {
        self.list_where(kind, namespace, "")
    }

    /// `query` is such as `fieldSelector=status.phase=Pending`.
    #[track_caller]
    pub fn list_where(self, kind: &str, namespace: &str, query: &str) -> Vec<Value> {
        let path = format!("{}?{query}", collection_path(kind, namespace));
        let mut list = succeeded(self.send("GET", &path, "", &Value::Null));
        serde_json::from_value::<Option<_>>(list["items"].take()).unwrap().unwrap_or_default()
    }

    /// A server-side apply.
    #[track_caller]
    pub fn apply(self, object: &Value) -> Value {
        self.apply_as("test", object)
    }

    #[track_caller]
    pub fn apply_as(self, manager: &str, object: &Value) -> Value {
        let (kind, place) = identity(object);
        let path = format!("{}?fieldManager={manager}&force=true", object_path(&kind, &place));
        succeeded(self.send("PATCH", &path, "apply-patch+yaml", object))
    }

    /// A merge patch, as a person's edit.
    #[track_caller]
    pub fn patch(self, kind: &str, place: &str, patch: &Value) {
        let path = object_path(kind, place) + "?fieldManager=kubectl-edit";
        succeeded(self.send("PATCH", &path, "merge-patch+json", patch));
    }

    /// Does nothing if the object has just gone.
    #[track_caller]
    pub fn patch_if_there(self, kind: &str, place: &str, patch: &Value) {
        self.merge_if_there(&object_path(kind, place), patch);
    }

    /// Does nothing if the object has just gone.
    #[track_caller]
    pub fn set_status(self, kind: &str, place: &str, status: &Value) {
        let patch = serde_json::json!({"status": status});
        self.merge_if_there(&(object_path(kind, place) + "/status"), &patch);
    }

    #[track_caller]
    fn merge_if_there(self, path: &str, patch: &Value) {
        let (code, body) = self.send("PATCH", path, "merge-patch+json", patch);
        assert!(code < 300 || code == 404, "the API server answers {code}: {body}");
    }

    #[track_caller]
    pub fn delete(self, kind: &str, place: &str) {
        succeeded(self.send("DELETE", &object_path(kind, place), "", &Value::Null));
    }

    /// Writes `object` by POST, PUT or PATCH, which is a server-side apply. `query` starts with the
    /// manager's name. An error is the server's message.
    pub fn write(self, method: &str, query: &str, object: &Value) -> Result<Value, String> {
        let (kind, place) = identity(object);
        let path = object_path(&kind, &place);
        let (path, format, force) = match method {
            "POST" => (path.rsplit_once('/').expect("it ends in a name").0, "json", ""),
            "PUT" => (&*path, "json", ""),
            _ => (&*path, "apply-patch+yaml", "&force=true"),
        };
        match self.send(method, &format!("{path}?fieldManager={query}{force}"), format, object) {
            (..300, stored) => Ok(stored),
            (_, refusal) => Err(refusal["message"].to_string()),
        }
    }

    /// The status code, and the body.
    fn send(self, method: &str, path: &str, format: &str, body: &Value) -> (u16, Value) {
        let mut request = format!("{method} {path} HTTP/1.0\r\nHost: localhost\r\n");
        let body = if body.is_null() { String::new() } else { body.to_string() };
        if !body.is_empty() {
            request += &format!("Content-Type: application/{format}\r\n");
        }
        request += &format!("Content-Length: {}\r\n\r\n{body}", body.len());
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.0)).expect("the proxy runs");
        stream.write_all(request.as_bytes()).expect("the proxy reads");
        let mut answer = String::new();
        stream.read_to_string(&mut answer).expect("the proxy answers");
        let (head, body) = answer.split_once("\r\n\r\n").expect("an answer has a head");
        let code = head.split(' ').nth(1).and_then(|code| code.parse().ok());
        (code.expect("an answer has a code"), serde_json::from_str(body).unwrap_or(body.into()))
    }

    /// `NAMESPACE/NAME`, or the name alone.
    pub fn place_of(object: &Value) -> String {
        let parts = ["namespace", "name"].map(|key| object["metadata"][key].as_str());
        parts.into_iter().flatten().collect::<Vec<_>>().join("/")
    }

    /// `API_VERSION KIND`.
    pub fn kind_of(object: &Value) -> String {
        ["apiVersion", "kind"].map(|key| object[key].as_str().expect("it has a type")).join(" ")
    }
}

fn identity(object: &Value) -> (String, String) {
    (Api::kind_of(object), Api::place_of(object))
}

#[track_caller]
fn succeeded((code, body): (u16, Value)) -> Value {
    assert!(code < 300, "the API server answers {code}: {body}");
    body
}

fn object_path(kind: &str, place: &str) -> String {
    let (namespace, name) = place.split_once('/').unwrap_or(("", place));
    format!("{}/{name}", collection_path(kind, namespace))
}

fn collection_path(kind: &str, namespace: &str) -> String {
    let (api_version, kind) = kind.split_once(' ').expect("a kind is API_VERSION KIND");
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let scope = if namespace.is_empty() { "" } else { "/namespaces/" };
    let plural = if kind == "Endpoints" { kind.to_lowercase() } else { guess_plural(kind) };
    format!("/{root}/{api_version}{scope}{namespace}/{plural}")
}
