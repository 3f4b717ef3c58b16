//! Whatever kubeconfig works for kubectl works for opless, or gets an error that names the cause.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use base64::Engine;
use serde_json::{Value, json};

use crate::support::cluster::{Cluster, Options};
use crate::support::integrations::{document, sh};
use crate::support::{Run, Scratch, command, shop};

/// An authority, and client certificates of three sorts that it signed.
const CERTIFICATES: &str = "
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ca.key -out ca.crt -subj /CN=ca
for name in P-256 P-521; do
  openssl req -x509 -CA ca.crt -CAkey ca.key -newkey ec -pkeyopt ec_paramgen_curve:$name -nodes -keyout $name.key \
    -out $name.crt -subj /CN=admin/O=system:masters -addext basicConstraints=CA:FALSE
done
cp P-256.key v1.key
v1='-config /dev/null -CA ca.crt -CAkey ca.key -key v1.key -out v1.crt -subj /CN=admin/O=system:masters'
# Before OpenSSL 3.2 there is no such flag, and no need of it.
openssl req -x509v1 $v1 || openssl req -x509 $v1
openssl req -x509 -key ca.key -out self.crt -subj /CN=self.test -addext subjectAltName=DNS:self.test
";

/// An HTTP and SOCKS5 proxy on loopback that leads to one port there, whatever it is asked for.
struct Proxy {
    address: String,
    connections: Arc<AtomicUsize>,
}

impl Proxy {
    fn to(port: u16) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Proxy {
            address: listener.local_addr().unwrap().to_string(),
            connections: Arc::default(),
        };
        let connections = proxy.connections.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::SeqCst);
                thread::spawn(move || Proxy::relay(client, port));
            }
        });
        proxy
    }

    fn relay(mut client: TcpStream, port: u16) -> io::Result<u64> {
        let mut buffer = [0; 4096];
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        // Each message is short, and is sent whole before its answer is awaited.
        _ = client.read(&mut buffer)?;
        if buffer[0] == 5 {
            client.write_all(&[5, 0])?;
            _ = client.read(&mut buffer)?;
            client.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0])?;
        } else {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        }
        let mut from = server.try_clone()?;
        let mut to = client.try_clone()?;
        thread::spawn(move || io::copy(&mut from, &mut to));
        io::copy(&mut client, &mut server)
    }

    fn was_used(&self) -> bool {
        self.connections.swap(0, Ordering::SeqCst) > 0
    }
}

struct Bench {
    cluster: Cluster,
    dir: Scratch,
    project: Scratch,
}

impl Bench {
    /// A kubeconfig with this `user`, and the cluster's own address and authority under the keys of
    /// `cluster`.
    fn kubeconfig(&self, cluster: &Value, user: &Value) -> PathBuf {
        let mut entry = json!({
            "server": self.cluster.server_url(),
            "certificate-authority": self.cluster.certificate_authority(),
        });
        entry.as_object_mut().unwrap().extend(cluster.as_object().unwrap().clone());
        let config = json!({
            "current-context": "a",
            "clusters": [{"name": "a", "cluster": entry}],
            "users": [{"name": "a", "user": user}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        });
        self.dir.write("kubeconfig", config.to_string()).path().join("kubeconfig")
    }

    /// Runs kubectl and then opless, and calls `after_each`.
    fn both(
        &self,
        cluster: Value,
        user: &Value,
        variables: &[(&str, &str)],
        after_each: &dyn Fn(),
    ) -> [Run; 2] {
        let run = |program: &mut Command| {
            for name in ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"] {
                program.env_remove(name).env_remove(name.to_lowercase());
            }
            let run = Run::of(
                program.env("KUBECONFIG", self.kubeconfig(&cluster, user)).envs(variables.to_vec()),
            );
            after_each();
            run
        };
        let mut kubectl = self.cluster.program("kubectl");
        [
            run(kubectl.args(["get", "--raw", "/api/v1/services"])),
            run(command(self.project.path()).arg("observe")),
        ]
    }

    #[track_caller]
    fn works(&self, cluster: Value, user: &Value) {
        for run in self.both(cluster, user, &[], &|| ()) {
            run.success();
        }
    }
}

#[test]
#[ignore = "needs real programs"]
fn opless_connects_where_kubectl_does() {
    let dir = Scratch::new();
    sh(dir.path(), CERTIFICATES);
    let file = |name: &str| dir.path().join(name).display().to_string();
    let apiserver_args = vec![
        format!("--client-ca-file={}", file("ca.crt")),
        format!("--tls-sni-cert-key={},{}", file("self.crt"), file("ca.key")),
    ];
    let cluster = Cluster::start_with(Options { apiserver_args, ..Options::default() });
    let admin =
        document(&fs::read_to_string(cluster.kubeconfig()).unwrap())["users"][0]["user"].clone();
    let token = admin["token"].as_str().unwrap();
    let url = cluster.server_url();
    dir.write("token", format!("{token}\n"));
    let bench = Bench { cluster, dir, project: shop::project() };
    let certificate = |name| {
        json!({
            "client-certificate": format!("{name}.crt"),
            "client-key": format!("{name}.key"),
        })
    };

    bench.works(json!({}), &json!({"tokenFile": "token"}));
    bench.works(json!({}), &json!({"tokenFile": "token", "token": "stale"}));
    bench.works(json!({}), &certificate("P-256"));
    bench.works(
        json!({"certificate-authority-data": "", "tls-server-name": "", "proxy-url": ""}),
        &json!({
            "token": token,
            "client-certificate": "",
            "username": "",
            "password": "",
            "as": "",
        }),
    );
    let authority = base64::engine::general_purpose::STANDARD
        .encode(fs::read(bench.cluster.certificate_authority()).unwrap());
    let wrapped = format!("{}\n{}\n", &authority[..64], &authority[64..]);
    bench
        .works(json!({"certificate-authority": "", "certificate-authority-data": wrapped}), &admin);
    bench.works(json!({"certificate-authority": "", "insecure-skip-tls-verify": true}), &admin);

    let proxy = Proxy::to(url.rsplit(':').next().unwrap().parse().unwrap());
    let [http, socks] = ["http", "socks5"].map(|scheme| format!("{scheme}://{}", proxy.address));
    let only_by_proxy =
        json!({"server": "https://cluster.invalid", "tls-server-name": "kubernetes"});
    for (cluster, variables, is_proxied) in [
        (json!({}), [("HTTPS_PROXY", &*http), ("NO_PROXY", "127.0.0.1,")], false),
        (only_by_proxy, [("https_proxy", &*proxy.address), ("NO_PROXY", "example.com,")], true),
        (json!({"proxy-url": http}), [("HTTPS_PROXY", ""), ("NO_PROXY", "*")], true),
        (json!({"proxy-url": socks}), [("HTTPS_PROXY", ""), ("NO_PROXY", "127.0.0.1")], true),
    ] {
        for run in
            bench.both(cluster, &admin, &variables, &|| assert_eq!(proxy.was_used(), is_proxied))
        {
            run.success();
        }
    }

    // With no scheme both speak plain HTTP, which `kubectl proxy` takes and an API server does not.
    let (_proxy, port) = bench.cluster.proxy();
    bench.works(json!({"server": format!("127.0.0.1:{port}")}), &json!({}));
    let [kubectl, opless] =
        bench.both(json!({"server": url.replace("https://", "")}), &admin, &[], &|| ());
    kubectl.exits(1);
    opless.exits(2).says("start the kubeconfig's `server` with `https://`");

    let own_authority =
        json!({"certificate-authority": "self.crt", "tls-server-name": "self.test"});
    for (cluster, user, cause) in [
        (json!({}), certificate("v1"), "the client's certificate is of X.509 version 1"),
        (
            json!({}),
            certificate("P-521"),
            "the client's certificate has a key that opless cannot use",
        ),
        (own_authority, admin.clone(), "the server's certificate is that of an authority"),
    ] {
        let [kubectl, opless] = bench.both(cluster, &user, &[], &|| ());
        kubectl.success();
        opless.exits(2).says(cause).says("kubectl proxy");
    }
}
