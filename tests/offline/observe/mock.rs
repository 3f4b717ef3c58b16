//! Just enough of an API server, in plain HTTP on loopback: discovery, paged lists and watches. It
//! records every request.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};

use crate::support::{Run, Scratch, command};

const PAGE: usize = 2;

#[derive(Clone, Debug)]
pub struct Request {
    pub url: String,
    /// In lower case.
    pub headers: String,
}

/// What to do in place of answering.
#[derive(Clone)]
pub enum Fault {
    Status(u16),
    Body(&'static str),
    Close,
    Silence,
}

#[derive(Default)]
pub struct State {
    pub objects: Vec<Value>,
    /// `apiVersion`, kind and whether it has namespaces. Its plural adds an `s`.
    pub kinds: Vec<(&'static str, &'static str, bool)>,
    /// The kinds that can be listed, and not watched.
    pub unwatchable: Vec<&'static str>,
    /// Each is used once, by the first request whose URL holds the text.
    pub faults: Vec<(&'static str, Fault)>,
    pub requests: Vec<Request>,
    /// Open connections, by URL.
    pub watches: Vec<(String, TcpStream)>,
}

pub struct Mock {
    state: Arc<Mutex<State>>,
    port: u16,
    pub dir: Scratch,
}

impl Mock {
    pub fn start(objects: &[Value]) -> Mock {
        let kinds = vec![
            ("v1", "Service", true),
            ("v1", "ConfigMap", true),
            ("v1", "Secret", true),
            ("apps/v1", "Deployment", true),
        ];
        let state =
            Arc::new(Mutex::new(State { objects: objects.to_vec(), kinds, ..State::default() }));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock {
            state: state.clone(),
            port: listener.local_addr().unwrap().port(),
            dir: Scratch::new(),
        };
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| _ = serve(stream, &state))
        });
        mock.dir.write("config", mock.kubeconfig("mock", json!({})));
        mock
    }

    /// A kubeconfig whose current context is `name`.
    pub fn kubeconfig(&self, name: &str, user: Value) -> String {
        let config = json!({
            "current-context": name,
            "clusters": [{"name": name, "cluster": {"server": format!("http://127.0.0.1:{}", self.port)}}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        });
        config.to_string()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn command(&self, project: &Scratch) -> Command {
        let mut command = command(project.path());
        command.env("KUBECONFIG", self.dir.path().join("config")).env("NO_PROXY", "127.0.0.1");
        command
    }

    pub fn opless(&self, project: &Scratch, args: &[&str]) -> Run {
        Run::of(self.command(project).args(args))
    }

    /// The requests so far whose URL holds `text`.
    pub fn requests(&self, text: &str) -> Vec<Request> {
        self.state().requests.iter().filter(|request| request.url.contains(text)).cloned().collect()
    }

    /// Sends an event to each watch whose URL holds `text`.
    pub fn send(&self, text: &str, event: &Value) {
        for (_, stream) in self.state().watches.iter_mut().filter(|(url, _)| url.contains(text)) {
            _ = writeln!(stream, "{event}");
        }
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut lines = BufReader::new(stream.try_clone().ok()?).lines().map_while(Result::ok);
    let url = lines.next()?.strip_prefix("GET ")?.split(' ').next()?.to_owned();
    let headers =
        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n").to_lowercase();
    let request = Request { url: url.clone(), headers };
    let mut state = state.lock().unwrap();
    state.requests.push(request.clone());
    let fault = state
        .faults
        .iter()
        .position(|(text, _)| url.contains(text))
        .map(|at| state.faults.remove(at).1);
    let (status, body) = match fault {
        Some(Fault::Status(code)) => (
            code,
            json!({"kind": "Status", "code": code, "message": "the mock says no"}).to_string(),
        ),
        Some(Fault::Body(body)) => (200, body.to_owned()),
        Some(Fault::Close) => return None,
        Some(Fault::Silence) => {
            state.watches.push((url, stream));
            return None;
        }
        None if url.contains("watch=true") => {
            write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n").ok()?;
            state.watches.push((url, stream));
            return None;
        }
        None => answer(&request, &state)
            .map_or((404, "404 page not found".to_owned()), |json| (200, json.to_string())),
    };
    write!(
        stream,
        "HTTP/1.1 {status} X\r\nConnection: close\r\nRetry-After: 0\r\nContent-Length: \
         {}\r\n\r\n{body}",
        body.len()
    )
    .ok()
}

fn answer(request: &Request, state: &State) -> Option<Value> {
    let (path, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
    if path == "/api/v1/namespaces/kube-system" {
        return Some(json!({"metadata": {"name": "kube-system", "uid": "mock-1"}}));
    }
    let path = path.strip_prefix("/apis/").or(path.strip_prefix("/api/"))?;
    let plural = |kind: &str| kind.to_lowercase() + "s";
    let resources: Vec<Value> = (state.kinds.iter().filter(|(version, ..)| *version == path))
        .map(|(_, kind, namespaced)| {
            let last = if state.unwatchable.contains(kind) { "get" } else { "watch" };
            json!({
                "verbs": ["list", last],
                "name": plural(kind),
                "kind": kind,
                "namespaced": namespaced,
            })
        })
        .collect();
    let versions: Vec<Value> =
        (state.kinds.iter().filter(|(version, ..)| version.starts_with(&format!("{path}/"))))
            .map(|(version, ..)| json!({"groupVersion": version}))
            .collect();
    if !resources.is_empty() || !versions.is_empty() {
        return Some(json!({"resources": resources, "versions": versions}));
    }

    let (version, kind, _) = state
        .kinds
        .iter()
        .find(|(version, kind, _)| path.starts_with(version) && path.ends_with(&plural(kind)))?;
    let namespace = path.split("/namespaces/").nth(1).and_then(|rest| rest.split('/').next());
    let is_listed = |object: &&Value| {
        (object["apiVersion"] == *version && object["kind"] == *kind)
            && namespace.is_none_or(|namespace| object["metadata"]["namespace"] == namespace)
            && (!query.contains("labelSelector=opless.dev%2Fpack")
                || object["metadata"]["labels"]["opless.dev/pack"].is_string())
    };
    let all: Vec<&Value> = state.objects.iter().filter(is_listed).collect();
    let start = query.split("continue=at%2B").nth(1).map_or(0, |at| at.parse().unwrap());
    let item = |object: &&Value| {
        if request.headers.contains("as=partialobjectmetadatalist") {
            json!({"kind": "PartialObjectMetadata", "metadata": object["metadata"]})
        } else {
            (*object).clone()
        }
    };
    let token =
        if start + PAGE < all.len() { format!("at+{}", start + PAGE) } else { String::new() };
    let items: Vec<Value> = all[start..].iter().take(PAGE).map(item).collect();
    Some(json!({"metadata": {"resourceVersion": "41", "continue": token}, "items": items}))
}
