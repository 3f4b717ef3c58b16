//! What a real registry cannot be made to do: a mock on loopback serves bad archives, cuts
//! downloads and limits the rate.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tar::EntryType;

use super::GET;
use super::mock::digest;
use crate::support::published::*;
use crate::support::{Run, Scratch, command, files};

/// What the mock does wrong, and for how many requests.
#[derive(Clone, Copy)]
enum Fault {
    None,
    Cut(usize),
    Flipped(usize),
    RateLimit(usize),
    /// The manifest states this size.
    Size(u64),
    /// It wants a token, which it gives for the login `me:hunter2`.
    Token,
}

/// The archive of `app` 1.0.0, and then `more`, whose names are not checked.
fn archive(more: &[(&str, EntryType)]) -> Vec<u8> {
    let source = Scratch::new();
    let mut archive = tar::Builder::new(Vec::new());
    pack(&source, "app", "1.0.0", "");
    archive.append_dir_all(".", source.path().join("app")).unwrap();
    for (name, kind) in more {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(if *name == "huge.txt" { 65 << 20 } else { 0 });
        header.set_cksum();
        archive.append(&header, std::io::empty()).unwrap();
    }
    archive.into_inner().unwrap()
}

/// A project that names a registry with this archive as 1.0.0, and the registry's host.
fn serve(archive: Vec<u8>, fault: Fault) -> (Scratch, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let realm = format!("http://{host}/token");
    let faults = AtomicUsize::new(0);
    let size = if let Fault::Size(size) = fault { size } else { archive.len() as u64 };
    let layer = json!({
        "mediaType": "application/vnd.opless.pack.v1.tar",
        "digest": digest(&archive),
        "size": size,
    });
    let config = json!({"mediaType": "application/json", "digest": digest(b"{}"), "size": 2});
    let manifest = json!({"schemaVersion": 2, "config": config, "layers": [layer]});
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let has = |text: &str| request.contains(text);
            let is_due = |times: usize| faults.fetch_add(1, Ordering::Relaxed) < times;
            let tags =
                |tags: Vec<String>| json!({"name": "app", "tags": tags}).to_string().into_bytes();
            let (status, mut body) = match fault {
                Fault::Token if has("/token") && has("bWU6aHVudGVyMg==") => {
                    (200, br#"{"token": "pass"}"#.to_vec())
                }
                Fault::Token if !has("Bearer pass") => (401, request.clone().into_bytes()),
                Fault::RateLimit(times) if has("/manifests/") && is_due(times) => (429, Vec::new()),
                _ if has("/tags/list") => (200, tags(vec!["1.0.0".into(), "latest".into()])),
                _ if has("/manifests/") => (200, manifest.to_string().into_bytes()),
                _ if has("/blobs/") => (200, archive.clone()),
                _ => (200, Vec::new()),
            };
            let length = body.len();
            match fault {
                Fault::Cut(times) if has("/blobs/") && is_due(times) => body.truncate(length / 2),
                Fault::Flipped(times) if has("/blobs/") && is_due(times) => body[length - 1] = 1,
                _ => {}
            }
            let challenge = if status == 401 {
                format!("WWW-Authenticate: Bearer realm=\"{realm}\"\r\n")
            } else {
                String::new()
            };
            _ = write!(
                stream,
                "HTTP/1.1 {status} X\r\n{challenge}Connection: close\r\n\
                 Content-Length: {length}\r\n\r\n"
            );
            _ = stream.write_all(&body);
        }
    });
    (project(&format!("{{oci: '{host}/app', version: ^1}}")), host)
}

#[test]
fn an_archive_with_more_than_plain_files_inside_its_folder_is_refused() {
    for (name, kind, text) in [
        ("../../up.yaml", EntryType::Regular, "leads out of its folder"),
        ("/top.yaml", EntryType::Regular, "leads out of its folder"),
        ("a\\b.yaml", EntryType::Regular, "not every system can have a file called"),
        ("soft", EntryType::Symlink, "is a link or a device"),
        ("hard", EntryType::Link, "is a link or a device"),
        ("pack.yaml", EntryType::Regular, "holds `pack.yaml` twice"),
        ("Pack.yaml", EntryType::Regular, "can have both `Pack.yaml` and `pack.yaml`"),
        ("parts", EntryType::Regular, "can have both `parts` and `parts/`"),
        ("huge.txt", EntryType::Regular, "more than 64 MiB"),
    ] {
        fails(&serve(archive(&[(name, kind)]), Fault::None).0, GET, text);
    }
    let names: Vec<String> = (0..10_000).map(|number| number.to_string()).collect();
    let many: Vec<_> = names.iter().map(|name| (name.as_str(), EntryType::Regular)).collect();
    fails(&serve(archive(&many), Fault::None).0, GET, "10000 files");
    fails(&serve(archive(&[]), Fault::Size(100)).0, GET, "larger than its manifest states");
    fails(&serve(archive(&[]), Fault::Size(1 << 40)).0, GET, "more than 64 MiB");
    fails(&serve(b"no archive ".repeat(99), Fault::None).0, GET, "its archive is damaged");
}

#[test]
fn a_passing_fault_is_retried_and_a_lasting_one_changes_nothing() {
    let cases = [
        (Fault::Cut(5), "was cut short or damaged"),
        (Fault::Flipped(5), "was cut short or damaged"),
        (Fault::RateLimit(5), "limits the rate of requests"),
    ];
    std::thread::scope(|scope| {
        for (fault, text) in cases {
            scope.spawn(move || {
                let (project, _) = serve(archive(&[]), fault);
                assert!(fails(&project, GET, text).contains("opless tried 4 times"));
                project.opless(GET).success();
                assert_eq!(rendered_version(&project), "1.0.0");
            });
        }
    });
}

#[test]
fn a_login_buys_a_token_and_shows_nowhere() {
    let (project, host) = serve(archive(&[]), Fault::Token);
    let docker = Scratch::new();
    let get = |auth: &str| {
        docker.write("config.json", json!({"auths": {&host: {"auth": auth}}}).to_string());
        Run::of(command(project.path()).args(GET).env("DOCKER_CONFIG", docker.path()))
    };
    // The mock repeats the request in its refusal.
    assert!(!get("bWU6d3Jvbmc=").exits(2).says("refuses access to app").stderr.contains("bWU6"));
    assert_eq!(files(project.path()).len(), 2);
    get("bWU6aHVudGVyMg==").success();
    assert_eq!(rendered_version(&project), "1.0.0");
}
