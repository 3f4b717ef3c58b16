//! Serves bare repositories over HTTP, for fetching only. Flux takes no `file:` URL.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::sync_object::{APPLICATION, GIT_REPOSITORY};
use super::{Api, Chore, Tool};
use crate::support::Scratch;
use crate::support::integrations::tool;

pub struct GitServer {
    _acceptor: Chore,
    root: Scratch,
    port: u16,
}

impl GitServer {
    pub fn start() -> GitServer {
        let root = Scratch::new();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a port is free");
        listener.set_nonblocking(true).expect("the socket is open");
        let port = listener.local_addr().expect("the socket is bound").port();
        let folder = root.path().to_owned();
        let acceptor = Chore::every(Duration::from_millis(30), move || {
            while let Ok((stream, _)) = listener.accept() {
                let folder = folder.clone();
                // A client that gives up is no fault of the test.
                thread::spawn(move || answer(&stream, &folder).ok());
            }
        });
        GitServer { _acceptor: acceptor, root, port }
    }

    pub fn url(&self, name: &str) -> String {
        format!("http://127.0.0.1:{}/{name}.git", self.port)
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.root.path().join(format!("{name}.git"))
    }

    /// Tells the tool of each push, as a git host's webhook does.
    pub fn webhook(&self, tool: Tool, api: Api) -> Chore {
        let root = self.root.path().to_owned();
        let mut heads = BTreeMap::new();
        Chore::every(Duration::from_millis(200), move || {
            for repo in fs::read_dir(&root).into_iter().flatten().flatten() {
                let Ok(head) = fs::read_to_string(repo.path().join("refs/heads/main")) else {
                    continue;
                };
                if heads.insert(repo.path(), head.clone()) != Some(head) {
                    refresh(tool, api, &format!("/{}\"", repo.file_name().display()));
                }
            }
        })
    }
}

/// Refreshes each object whose spec has a URL that ends in `end`.
fn refresh(tool: Tool, api: Api, end: &str) {
    let (kind, annotations) = match tool {
        Tool::ArgoCd => (APPLICATION, json!({"argocd.argoproj.io/refresh": "normal"})),
        Tool::Flux => {
            let token = fastrand::u64(..).to_string();
            (GIT_REPOSITORY, json!({"reconcile.fluxcd.io/requestedAt": token}))
        }
    };
    for object in api.list(kind, "").iter().filter(|it| it["spec"].to_string().contains(end)) {
        let patch = json!({"metadata": {"annotations": annotations}});
        api.patch_if_there(kind, &Api::place_of(object), &patch);
    }
}

/// Hands one request to `git http-backend`, which is a CGI program.
fn answer(mut stream: &TcpStream, root: &Path) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let start = line(&mut reader)?;
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = line(&mut reader)?.split_once(": ") {
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let header = |name: &str| headers.get(name).map_or("", String::as_str);
    let body = match header("transfer-encoding") {
        "chunked" => chunks(&mut reader)?,
        _ => bytes(&mut reader, header("content-length").parse().unwrap_or(0))?,
    };
    let [method, target, _] = start.split(' ').collect::<Vec<_>>()[..] else { return Ok(()) };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));

    let mut backend = tool("git", root);
    backend.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REQUEST_METHOD", method),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", header("content-type")),
        ("CONTENT_LENGTH", &body.len().to_string()),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
    ]);
    let mut backend = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    backend.stdin.take().expect("stdin is piped").write_all(&body)?;
    let output = backend.wait_with_output()?.stdout;
    let status = if output.starts_with(b"Status: ") { "404 Not Found" } else { "200 OK" };
    write!(stream, "HTTP/1.0 {status}\r\n")?;
    stream.write_all(&output)
}

fn line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    reader.read_line(&mut line)?;
    Ok(line.trim_end().to_owned())
}

fn bytes(reader: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn chunks(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let length = usize::from_str_radix(&line(reader)?, 16).map_err(io::Error::other)?;
        body.extend(bytes(reader, length)?);
        line(reader)?;
        if length == 0 {
            return Ok(body);
        }
    }
}
