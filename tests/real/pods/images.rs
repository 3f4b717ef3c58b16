//! Makes images without a builder, in the format of `docker save`.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::integrations::sh;
use crate::support::{Scratch, program, repo};

/// Debian's network programs and the stand-ins. It idles, so it is also every pod's sandbox.
pub const TOOLS: &str = "tools:test";

/// The digests of an image's layers, lowest first.
pub type Layers = Vec<String>;

pub struct Images {
    folder: Scratch,
    manifest: Vec<Value>,
    /// The layers of [`TOOLS`].
    pub tools: Layers,
}

impl Images {
    pub fn new() -> Images {
        let mut images = Images { folder: Scratch::new(), manifest: vec![], tools: vec![] };
        let stand_ins = Scratch::new();
        stand_ins.copy("tests/real/pods/stand-ins", "usr/local/bin");
        let mut tools = images.debian("network");
        tools.push(images.layer(stand_ins.path(), ""));
        images.add(TOOLS, &tools, "idle");
        images.tools = tools;
        images
    }

    /// A root that `scripts/install-tools` unpacked, and what installing it would have added.
    pub fn debian(&self, name: &str) -> Layers {
        let root = repo().join(".tools/debian").join(name);
        assert!(root.is_dir(), "{} is missing; run scripts/install-tools", root.display());
        let added = Scratch::new();
        let users = "root:x:0:0::/root:/bin/sh\ngit:x:0:0::/root:/bin/sh\n\
                     sshd:x:100:65534::/:/bin/false\nnobody:x:65534:65534::/:/bin/false\n";
        added.write("etc/passwd", users).write("etc/group", "root:x:0:\nnogroup:x:65534:\n");
        added.write("etc/host.conf", "multi on\n");
        let script = format!(
            "root='{}'; mkdir -p tmp usr/bin usr/sbin
             for applet in $(\"$root/bin/busybox\" --list); do
               [ -e \"$root/bin/$applet\" ] || [ -L \"$root/sbin/$applet\" ] ||
                 [ -e \"$root/sbin/$applet\" ] || ln -s busybox usr/bin/$applet
             done
             for name in iptables iptables-save iptables-restore; do
               ln -s xtables-nft-multi usr/sbin/$name
             done",
            root.display()
        );
        sh(added.path(), &script);
        vec![self.layer(&root, ""), self.layer(added.path(), "")]
    }

    /// The layers of [`TOOLS`], with these programs in `/usr/local/bin`.
    pub fn with_programs(&self, names: &[&str]) -> Layers {
        let added = Scratch::new();
        sh(added.path(), "mkdir -p usr/local/bin");
        for name in names {
            let path = PathBuf::from(program(name).get_program());
            let link = added.path().join("usr/local/bin").join(path.file_name().unwrap());
            symlink(path, link).unwrap();
        }
        [self.tools.clone(), vec![self.layer(added.path(), "--dereference")]].concat()
    }

    pub fn add(&mut self, name: &str, layers: &Layers, entry_point: &str) {
        let digests: Vec<_> = layers.iter().map(|digest| format!("sha256:{digest}")).collect();
        let config = json!({
            "os": "linux",
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "config": {"Entrypoint": [entry_point], "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin"]},
            "rootfs": {"type": "layers", "diff_ids": digests},
        });
        let file = format!("{}.json", self.manifest.len());
        self.folder.write(&file, config.to_string());
        self.manifest.push(json!({"Config": file, "RepoTags": [name], "Layers": layers}));
        self.folder.write("manifest.json", json!(self.manifest).to_string());
    }

    /// A shell command that prints the archive.
    pub fn archive(&self) -> String {
        format!("(cd '{}' && tar -c -- *)", self.folder.path().display())
    }

    fn layer(&self, root: &Path, flags: &str) -> String {
        let script = format!(
            "tar -C '{}' --mode=a+rX {flags} -cf layer .
             digest=$(openssl dgst -sha256 -r layer | cut -c-64); mv layer $digest; printf $digest",
            root.display()
        );
        sh(self.folder.path(), &script).stdout
    }
}
