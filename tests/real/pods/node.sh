#!/usr/bin/env bash
# One Kubernetes node, in namespaces and cgroups of its own. It runs until stdin closes, and leaves only FOLDER behind.
#
#   node.sh FOLDER NAME NUMBER NETWORK ROLE
#
# NETWORK is a network namespace with the bridge `lan`, on which the node has the address 192.0.2.NUMBER.
# With the ROLE `cluster`, it also runs a control plane, for which it writes FOLDER/kubeconfig.
# With `worker`, its kubelet starts once `kubeadm join` has configured it.
# FOLDER gets a log for each program, and the file `pid` with a process whose namespaces are the node's.
set -euo pipefail
folder=$1 name=$2 number=$3 network=$4 role=$5
address=192.0.2.$number
gateway=192.0.2.254
pods=10.244.$number.0/24
debian=$(realpath "$(dirname "$0")/../../../.tools/debian/node")
cd "$folder"

# Lines of `CONTROLLER:PATH`, for this process.
cgroups() {
  cut -d: -f2- /proc/self/cgroup | grep -v -e '^:' -e '^name='
}

# The node's cgroups are below ours, so our limits hold for its pods.
enter_namespaces() {
  [[ $EUID == 0 && -d /sys/fs/cgroup/pids ]] || { echo "a node needs root and cgroup v1" >&2; exit 2; }
  groups=()
  trap remove_cgroups EXIT
  trap : HUP INT TERM
  while IFS=: read -r controller path; do
    parent=/sys/fs/cgroup/$controller$path
    groups+=("$(mktemp -d -p "$parent" opless-node-XXXXXX)")
    if [[ $controller == cpuset ]]; then
      cat "$parent/cpuset.cpus" >"${groups[-1]}/cpuset.cpus"
      cat "$parent/cpuset.mems" >"${groups[-1]}/cpuset.mems"
    elif [[ ,$controller, == *,cpu,* ]]; then
      # By default, all of a node's programs together would get the share of one process. A busy machine starves them then.
      echo 8192 >"${groups[-1]}/cpu.shares"
    fi
  done < <(cgroups)
  (
    for group in "${groups[@]}"; do echo 0 >"$group/cgroup.procs"; done
    exec unshare --kill-child --pid --mount --net --uts --ipc --cgroup bash "$0" "$@"
  )
}

# The kernel may need a moment to let go of a cgroup whose processes have ended.
remove_cgroups() {
  local attempts=0
  for group in "${groups[@]}"; do
    until find "$group" -depth -type d -delete; do
      ((++attempts < 300)) || exit 1
      sleep 0.2
    done
  done
}

connect() {
  ip link set lo up
  ip link add eth0 type veth peer name "node$number" netns "$network"
  nsenter --net="$network" ip link set "node$number" master lan up
  ip address add "$address/24" dev eth0
  ip link set eth0 up
  ip route add default via $gateway
  echo 1 >/proc/sys/net/ipv4/ip_forward
}

# Node programs write to fixed paths. None of that may reach the machine.
make_files_private() {
  mount -t proc proc /proc
  for path in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 tmpfs $path; done
  for path in /etc /opt /usr; do
    mkdir -p /run/overlay$path/{upper,work}
    mount -t overlay -o "lowerdir=$path,upperdir=/run/overlay$path/upper,workdir=/run/overlay$path/work" overlay $path
  done
  rm -f /etc/resolv.conf
  echo "nameserver $gateway" >/etc/resolv.conf
  echo "$name" >/proc/sys/kernel/hostname

  local controllers
  controllers=$(cgroups | cut -d: -f1)
  umount --lazy /sys/fs/cgroup
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controller in $controllers; do
    mount --mkdir -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
  done
}

# Only the sysctls under `net` are the node's own. The kubelet exits unless it can set six others, so it gets plain files.
protect_sysctls() {
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  for key in kernel/{panic,panic_on_oops,keys/root_maxbytes,keys/root_maxkeys} vm/{overcommit_memory,panic_on_oom}; do
    copy=$(mktemp -p /run)
    cat "/proc/sys/$key" >"$copy"
    mount --bind "$copy" "/proc/sys/$key"
  done
  [[ ! -w /proc/sys/vm/swappiness && -w /proc/sys/net/ipv4/ip_forward ]]
}

# keep PROGRAM ARGUMENT...: runs it in the background, and again whenever it ends.
keep() {
  while true; do
    "$@" || sleep 1
  done </dev/null >>"$1.log" 2>&1 &
}

start_containerd() {
  mkdir -p /run/cni
  cat >/run/cni/pods.conflist <<JSON
{"name": "pods", "cniVersion": "1.0.0", "plugins": [
  {"type": "ptp", "ipMasq": true, "ipam": {"type": "host-local", "subnet": "$pods", "routes": [{"dst": "0.0.0.0/0"}]}}
]}
JSON
  cat >containerd.toml <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "docker.io/library/tools:test"
  disable_apparmor = true
  # A lower score than ours takes a capability that a sandboxed root may lack.
  restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
  conf_dir = "/run/cni"
  bin_dir = "$debian/usr/lib/cni"
TOML
  keep containerd --config containerd.toml
}

# No image can be pulled again, so nothing is collected or evicted.
start_kubelet() {
  keep kubelet "$@" --node-ip "$address" --cgroup-driver cgroupfs --fail-swap-on=false --oom-score-adj "$oom_score" \
    --image-gc-high-threshold 100 --eviction-hard 'memory.available<1Ki' --sync-frequency 3s
}

write_credentials() {
  local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1)
  openssl req -x509 "${key[@]}" -subj /CN=authority -keyout ca.key -out ca.crt
  # One certificate serves the API server and is the administrator.
  openssl req -x509 "${key[@]}" -subj /O=system:masters/CN=admin -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=critical,CA:FALSE -addext "subjectAltName=IP:$address,IP:10.96.0.1"
  cat >kubeconfig <<YAML
apiVersion: v1
kind: Config
clusters:
  - {name: $name, cluster: {server: "https://$address:6443", certificate-authority: $PWD/ca.crt}}
users:
  - {name: $name, user: {client-certificate: $PWD/tls.crt, client-key: $PWD/tls.key}}
contexts:
  - {name: $name, context: {cluster: $name, user: $name}}
current-context: $name
YAML
}

start_cluster() {
  keep etcd --data-dir /var/lib/etcd --unsafe-no-fsync
  # It calls no admission webhook, and reaches an APIService only by its endpoints. So it dials no cluster IP.
  keep kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" \
    --enable-aggregator-routing --disable-admission-plugins MutatingAdmissionWebhook,ValidatingAdmissionWebhook \
    --authorization-mode RBAC --allow-privileged --service-cluster-ip-range 10.96.0.0/16 \
    --client-ca-file ca.crt --tls-cert-file tls.crt --tls-private-key-file tls.key \
    --kubelet-preferred-address-types InternalIP --kubelet-client-certificate tls.crt --kubelet-client-key tls.key \
    --service-account-issuer "https://$address:6443" \
    --service-account-key-file tls.crt --service-account-signing-key-file tls.key
  until kubectl --kubeconfig kubeconfig get --raw /readyz &>/dev/null; do sleep 1; done

  local controller=(--kubeconfig kubeconfig --leader-elect=false --secure-port 0)
  keep kube-controller-manager "${controller[@]}" --root-ca-file ca.crt --service-account-private-key-file tls.key
  keep kube-scheduler "${controller[@]}"
  # The size of the connection table is the machine's.
  keep kube-proxy --kubeconfig kubeconfig --cluster-cidr "$pods" --conntrack-max-per-core 0 --oom-score-adj "$oom_score"
  printf 'cluster.local {\n  kubernetes {\n    kubeconfig kubeconfig %s\n  }\n}\n' "$name" >Corefile
  keep coredns
  start_kubelet --kubeconfig kubeconfig --anonymous-auth=false --client-ca-file ca.crt \
    --cluster-dns "$address" --cluster-domain cluster.local
}

start_worker() {
  until [[ -s /var/lib/kubelet/config.yaml && -s /etc/kubernetes/bootstrap-kubelet.conf ]]; do sleep 0.5; done
  start_kubelet --config /var/lib/kubelet/config.yaml --kubeconfig /etc/kubernetes/kubelet.conf \
    --bootstrap-kubeconfig /etc/kubernetes/bootstrap-kubelet.conf
}

if [[ $$ != 1 ]]; then
  enter_namespaces "$@"
  exit
fi

# /proc is still the machine's.
read -r pid _ </proc/self/stat
oom_score=$(</proc/self/oom_score_adj)
PATH=$debian/usr/bin:$debian/../../coredns/bin:$PATH
connect
make_files_private
protect_sysctls
mount --make-rshared /
start_containerd
if [[ $role == cluster ]]; then
  write_credentials
  start_cluster </dev/null &
else
  start_worker </dev/null &
fi
echo "$pid" >pid
# When this process ends, the kernel ends all others in the node. Its mounts and links go with them.
read -r _ || true
