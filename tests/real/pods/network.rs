//! A network namespace that joins a test's nodes, and has no link to the machine.

use std::io::Read;
use std::process::{Child, Command, Stdio};

use crate::support::cluster::Turn;
use crate::support::{Run, program};

/// The address of the programs that a test runs here. It is also the nodes' gateway.
pub const ADDRESS: &str = "192.0.2.254";

pub struct Network {
    /// It holds the namespace, and ends when its stdin closes.
    holder: Child,
    _turn: Turn,
}

impl Network {
    pub fn new() -> Network {
        let turn = Turn::take();
        let script = format!(
            "ip link set lo up; ip link add lan address 02:00:00:00:00:01 up type bridge; \
             ip address add {ADDRESS}/24 dev lan; echo 1 >/proc/sys/net/ipv4/ip_forward; \
             echo; read -r _"
        );
        let mut unshare = program("unshare");
        unshare.args(["--net", "sh", "-ec", &script]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut holder = unshare.spawn().unwrap();
        let ready = holder.stdout.take().unwrap().read_exact(&mut [0]);
        let network = Network { holder, _turn: turn };
        ready.expect("a network namespace needs root and `ip`");
        network
    }

    pub fn namespace(&self) -> String {
        format!("/proc/{}/ns/net", self.holder.id())
    }

    /// A real program, on this network.
    pub fn program(&self, name: &str) -> Command {
        let mut command = without_proxies(program("nsenter"));
        command.arg(format!("--net={}", self.namespace())).arg(program(name).get_program());
        command
    }

    /// Sends what is for `address` to the node at `node`, as a load balancer does.
    pub fn route(&self, address: &str, node: &str) {
        Run::of(self.program("ip").args(["route", "add", address, "via", node])).success();
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // Waiting closes its stdin.
        self.holder.wait().ok();
    }
}

pub fn without_proxies(mut command: Command) -> Command {
    for name in ["http_proxy", "https_proxy", "all_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    command
}
