//! The observer's script with an HTTPS token, and with signing keys. Dumps stand in for clusters.

use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::cluster::{Server, free_ports};
use crate::support::integrations::*;
use crate::support::{Run, files};

const TOKEN: &str = "open-sesame-9";

/// `git http-backend` behind TLS on loopback. It takes only the login in the file `login`.
const SERVER: &str = r#"
import base64, http.server, os, ssl, subprocess, sys

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = base64.b64encode(open("login", "rb").read()).decode()
        if self.headers.get("Authorization") != f"Basic {login}":
            self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm=git\r\n\r\n")
            return
        path, _, query = self.path.partition("?")
        headers = {"HTTP_" + k.upper().replace("-", "_"): v for k, v in self.headers.items()}
        env = dict(os.environ, **headers, GIT_PROJECT_ROOT=os.getcwd(), GIT_HTTP_EXPORT_ALL="1",
                   REMOTE_USER="observer", REQUEST_METHOD=self.command, PATH_INFO=path,
                   QUERY_STRING=query, CONTENT_TYPE=self.headers.get("Content-Type", ""))
        run = subprocess.run(["git", "http-backend"], input=body, env=env, stdout=subprocess.PIPE)
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n%s"
                         % (len(run.stdout.partition(b"\r\n\r\n")[2]), run.stdout))

    do_POST = do_GET

server = http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("cert.pem", "key.pem")
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"#;

fn origin() -> Origin {
    let origin = Origin::of(&project("apps/shop"));
    origin.0.write("dump.yaml", services(&[("shop", "203.0.113.1")]));
    origin
}

fn observer(origin: &Origin) -> Command {
    let mut observer = origin.observer();
    observer.args(["--from", "dump.yaml"]);
    observer
}

/// Serves the repository, and gives its URL.
fn serve(origin: &Origin) -> (Server, String) {
    sh(
        origin.0.path(),
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
         -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1",
    );
    origin.git("config uploadpack.allowFilter true");
    let [port] = free_ports();
    let mut python = tool("python3", origin.0.path());
    python.args(["-c", SERVER, &port.to_string()]);
    let mut server = Server::spawn(python, origin.0.path(), "server");
    let deadline = Instant::now() + Duration::from_secs(180);
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        assert!(!server.exited() && Instant::now() < deadline, "{}", origin.0.read("server.log"));
        std::thread::sleep(Duration::from_millis(50));
    }
    (server, format!("https://127.0.0.1:{port}/origin.git"))
}

#[test]
#[ignore = "needs python3 and openssl"]
fn a_token_clones_and_pushes_over_https_and_is_kept_nowhere() {
    let origin = origin();
    let (_server, url) = serve(&origin);
    origin.0.write("login", format!("x-access-token:{TOKEN}"));
    origin.0.write("home/gitconfig", "[credential]\nhelper = store\n");
    let home = origin.0.path().join("home");
    let run = |url: &str, token: &str, user: &str| {
        origin.0.write("token", token);
        let run = Run::of(
            observer(&origin)
                .envs([("OPLESS_REPOSITORY", url), ("NO_PROXY", "127.0.0.1")])
                .envs([("OPLESS_TOKEN_FILE", "token"), ("OPLESS_TOKEN_USER", user)])
                .env("GIT_SSL_CAINFO", origin.0.path().join("cert.pem"))
                .env("GIT_CONFIG_GLOBAL", home.join("gitconfig"))
                .env("HOME", &home),
        );
        assert!(!format!("{run:?}").contains("sesame"), "{run:?}");
        run
    };
    run(&url, "", "").exits(2).says("missing or empty");
    run(&url, "sesame", "").exits(2).says("Authentication failed");
    run(&url.replace("https", "http"), TOKEN, "").exits(2).says("needs an https:// URL");
    run(&url, &format!("{TOKEN}\r\n"), "").success().says("pushed");
    assert_eq!(origin.authors(), ["test", "opless"]);

    origin.0.write("login", format!("bot:{TOKEN}"));
    run(&url, TOKEN, "bot").success().says("nothing changed");
    assert_eq!(files(&home).len(), 1);
}

/// The repository takes only commits that the shell command `verify` passes.
fn signs_with(origin: &Origin, key: &str, verify: &str) {
    origin.hook("update", &format!("{verify} \"$3\" || {{ echo 'not signed'; exit 1; }}"));
    Run::of(&mut observer(origin)).exits(2).says("not signed");
    origin.0.write("damaged", &origin.0.read(key)[..100]);
    Run::of(observer(origin).env("OPLESS_SIGNING_KEY", "damaged")).exits(2);
    assert_eq!(origin.authors(), ["test"]);
    Run::of(observer(origin).env("OPLESS_SIGNING_KEY", key)).success();
    assert_eq!(origin.authors(), ["test", "opless"]);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn commits_are_signed_with_an_ssh_key() {
    let origin = origin();
    sh(
        origin.0.path(),
        "ssh-keygen -q -t ed25519 -N '' -f key
         echo \"opless@example.com $(cat key.pub)\" > signers; rm key.pub
         cp key damaged",
    );
    signs_with(&origin, "key", "git -c gpg.ssh.allowedSignersFile=../signers verify-commit");
}

#[test]
#[ignore = "needs gpg"]
fn commits_are_signed_with_an_openpgp_key() {
    let origin = origin();
    sh(
        origin.0.path(),
        "mkdir -m 700 gnupg; export GNUPGHOME=$PWD/gnupg
         gpg --batch --passphrase '' --quick-generate-key 'Robot <robot@example.com>' ed25519
         gpg --armor --export-secret-keys > key; gpgconf --kill gpg-agent",
    );
    signs_with(&origin, "key", "GNUPGHOME=../gnupg git verify-commit");
}
