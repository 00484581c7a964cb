# The first process of a node, in its own namespaces and in the folder that is its disk.
set -euo pipefail
disk=$PWD
hostname "$NODE"
mount --make-rshared /
# A machine boots with no firewall rules.
nft flush ruleset

mkdir -p var/lib var/log {etc,usr}{,.work} volumes
mount -t tmpfs run /run
mount --bind var/log /var/log
mount --bind var/lib /var/lib
# What the node writes to these goes to its own disk.
for dir in etc usr; do
  mount -t overlay -o "lowerdir=/$dir,upperdir=$disk/$dir,workdir=$disk/$dir.work" "$dir" "/$dir"
done
printf %s "$HOSTS" > /etc/hosts
mkdir -p /run/node /etc/cni/net.d /etc/kubernetes/manifests /etc/kubernetes/kubelet.conf.d

# The machine's cgroups and kernel settings are not the node's to change.
for cgroups in $(findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET); do
  mount -o remount,bind,ro "$cgroups"
done
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  path=${setting%=*}
  echo "${setting#*=}" > "/run/node/${path//\//.}"
  mount --bind "/run/node/${path//\//.}" "/proc/sys/$path"
done
# Rootless runc does without the cgroups that it cannot write.
printf '#!/bin/sh\nexec %s --rootless=true "$@"\n' "$(command -v runc)" > var/lib/runc-rootless
chmod +x var/lib/runc-rootless

cat > /run/node/containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$SANDBOX_IMAGE"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  cni.bin_dir = "$CNI_DIR"
  containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
  containerd.runtimes.runc.options.BinaryName = "/var/lib/runc-rootless"
END

# Pods are routed, not bridged, so that Services work between pods of one node with no kernel module.
cat > /etc/cni/net.d/10-pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "$POD_RANGE", "routes": [{"dst": "0.0.0.0/0"}], "dataDir": "/run/node/addresses"}}]}
END

cat > /etc/kubernetes/kubelet.conf.d/10-testbed.conf <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
failCgroupV1: false
oomScoreAdj: 0
protectKernelDefaults: true
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
resolvConf: /run/node/resolv.conf
END
echo "nameserver 192.0.2.1" > /run/node/resolv.conf

containerd --config /run/node/containerd.toml >> /var/log/containerd.log 2>&1 &
for _ in {1..600}; do [ -S /run/containerd/containerd.sock ] || sleep 0.1; done
touch booted

# As systemd would: the kubelet is started again until kubeadm has given it what it needs.
while sleep 0.2; do
  [ -e /var/lib/kubelet/config.yaml ] || continue
  kubelet --config /var/lib/kubelet/config.yaml --config-dir /etc/kubernetes/kubelet.conf.d \
    --bootstrap-kubeconfig /etc/kubernetes/bootstrap-kubelet.conf --kubeconfig /etc/kubernetes/kubelet.conf \
    >> /var/log/kubelet.log 2>&1 || sleep 1
done
