#!/bin/bash
# What scripts/test-cgroup-v2.sh runs inside its virtual machine. The arguments name the checks.
set -Eeuo pipefail
exec >/dev/ttyS0 2>&1
export HOME=/root SKERRY_CACHE=/var/cache/skerry SKERRY_SOURCES=packaged
[ "$(stat --file-system --format=%T /sys/fs/cgroup)" = cgroup2fs ]
systemctl start dbus

check_sandbox() {
    e2e --test-threads=1 sandbox::
    echo "Again as on a machine without systemd, which has no scope to delegate:"
    unshare --mount sh -c 'mount -t tmpfs none /run/systemd && e2e sandbox::a_purge_removes' | tee /run/result
    grep -q ' 1 passed' /run/result
}

inside() {
    skerry --cluster lab kubectl "$@"
}

# Ready means that a pod on each node has reached a Service by name.
check_cluster() {
    export SKERRY_SSH_TIMEOUT=60s
    trap 'skerry status; skerry logs' ERR
    skerry up
    skerry sandbox add a b
    skerry apply --wait --timeout 40m -f - <<<'{"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": "lab"},
        "spec": {"kubernetes": {}, "pools": [{"name": "main", "count": 1, "kubelet": {"cpuPolicy": "static"}}]}}'

    skerry --cluster lab apply --wait --timeout 20m -f /examples/edge.yaml -f /examples/radio.yaml
    inside get nodes,pods --all-namespaces --output=wide
    # The pod's limit, and the CPU that is its own.
    skerry sandbox exec b -- sh -ec 'cd /sys/fs/cgroup/kubepods.slice/kubepods-pod*
        cat memory.max ./*.scope/cpuset.cpus.effective' | tee /run/result
    grep -qx $((64 << 20)) /run/result
    grep -qx 1 /run/result

    skerry kubectl delete clusters.skerry.dev/lab --timeout=20m
    for host in a b; do
        skerry sandbox exec $host -- test ! -e /etc/skerry
    done
    skerry down --purge
    trap - ERR
    if find /sys/fs/cgroup -name 'skerry*' | grep .; then return 1; fi
}

for check; do
    case $check in
    sandbox) check_sandbox ;;
    cluster) check_cluster ;;
    *) echo "there is no check named $check" && exit 2 ;;
    esac
done
echo "cgroup v2: passed"
