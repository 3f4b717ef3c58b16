//! A registry in memory, on loopback. A test gives it the quirk of some real one.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::json;
use sha2::{Digest, Sha256};

#[derive(Clone, Debug)]
pub struct Request {
    /// Such as `GET /v2/`.
    pub line: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn has(&self, text: &str) -> bool {
        self.line.contains(text)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

pub fn reply(status: u16, body: impl ToString) -> Reply {
    Reply { status, headers: String::new(), body: body.to_string().into_bytes() }
}

impl Reply {
    pub fn with(mut self, header: &str, value: impl AsRef<str>) -> Reply {
        self.headers += &format!("{header}: {}\r\n", value.as_ref());
        self
    }
}

pub struct Registry {
    pub host: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

pub fn digest(bytes: &[u8]) -> String {
    let hex: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

impl Registry {
    /// `quirk` may answer a request first.
    pub fn start(mut quirk: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Registry {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let registry = Registry { host, requests: Arc::default() };
        let requests = registry.requests.clone();
        std::thread::spawn(move || {
            let mut stored = BTreeMap::new();
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read(&stream) else {
                    _ = stream.write_all(b"HTTP/1.1 400 X\r\n\r\n");
                    continue;
                };
                requests.lock().unwrap().push(request.clone());
                let Reply { status, headers, body } =
                    quirk(&request).unwrap_or_else(|| answer(&request, &mut stored));
                let head = format!("HTTP/1.1 {status} X\r\n{headers}Connection: close\r\n");
                _ = write!(stream, "{head}Content-Length: {}\r\n\r\n", body.len());
                _ = stream.write_all(&body);
            }
        });
        registry
    }

    /// The requests so far whose first line holds `text`.
    pub fn requests(&self, text: &str) -> Vec<Request> {
        self.requests.lock().unwrap().iter().filter(|it| it.has(text)).cloned().collect()
    }
}

/// `None` if it is no HTTP.
fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    if !reader.fill_buf().ok()?.first()?.is_ascii_uppercase() {
        return None;
    }
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let line = lines.next()?.rsplit_once(' ')?.0.to_owned();
    let headers = lines.map_while(|line| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    });
    let mut request = Request { line, headers: headers.collect(), body: Vec::new() };
    request.body.resize(request.header("content-length").parse().unwrap_or(0), 0);
    reader.read_exact(&mut request.body).ok()?;
    Some(request)
}

/// `stored` has the manifests by tag, and the blobs by digest.
fn answer(request: &Request, stored: &mut BTreeMap<String, Vec<u8>>) -> Reply {
    let path = request.line.split('?').next().unwrap();
    let name = path.rsplit('/').next().unwrap();
    if request.has("POST ") {
        reply(202, "").with("Location", "/v2/app/blobs/uploads/1")
    } else if request.has("PUT ") {
        let name = if request.has("/manifests/") { name.into() } else { digest(&request.body) };
        stored.insert(name, request.body.clone());
        reply(201, "")
    } else if request.has("/tags/list") {
        reply(200, json!({"tags": Vec::from_iter(stored.keys().filter(|it| !it.contains(':')))}))
    } else if let Some(body) = stored.get(name) {
        Reply { body: body.clone(), ..reply(200, "") }
    } else {
        reply(if name.is_empty() { 200 } else { 404 }, "{}")
    }
}
