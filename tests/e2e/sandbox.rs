//! Sandbox hosts: what they are like inside, and that they leave the machine as it was.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc;

use skerry_local::SandboxHost;

use crate::harness::{TestHome, enter_private_network, eventually, output, shell};

/// Logs in with OpenSSH's own client, which insists on the host key that the sandbox reported.
fn ssh(test: &TestHome, host: &SandboxHost, script: &str) -> Result<String, String> {
    let known_hosts = test.scratch("known_hosts");
    fs::write(&known_hosts, format!("{} {}\n", host.address, host.host_key)).unwrap();
    let mut ssh = Command::new("ssh");
    ssh.args(["-F", "none", "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=yes", "-o", "IdentitiesOnly=yes"]);
    ssh.arg(format!("-oUserKnownHostsFile={}", known_hosts.display()));
    output(ssh.arg("-i").arg(test.home.path().join("ssh/id_ed25519")).arg(format!("root@{}", host.address)).arg(script))
}

#[test]
fn hosts_are_separate_machines_that_keep_their_disk_and_address_over_a_power_cut() {
    let test = TestHome::new();
    test.run(&["sandbox", "add", "one", "two"]);
    let hosts = test.sandbox().hosts().unwrap();
    let [one, two] = &hosts[..] else { panic!("{hosts:?}") };

    let identity = |host| ssh(&test, host, "cat /etc/machine-id").unwrap();
    let first_identity = identity(one);
    assert_ne!(first_identity, identity(two));
    assert_eq!(ssh(&test, one, "hostname; systemctl is-system-running --wait").unwrap(), "one\nrunning");
    test.on_host("one", &format!("busybox ping -c 1 -W 30 {}; echo kept >/etc/note; touch /run/note", two.address));
    assert_eq!(test.on_host("one", "ip route show default"), "");
    assert_eq!(test.on_host("one", "for file in /proc/sys/vm/swappiness /sys/kernel; do test ! -w $file; done"), "");

    test.run(&["sandbox", "add", "one"]);
    test.on_host("one", "test -e /run/note");

    test.run(&["sandbox", "stop", "one"]);
    let message = test.try_run(&["sandbox", "exec", "one", "--", "true"]).unwrap_err();
    assert!(message.contains("skerry sandbox start one"), "{message}");
    test.run(&["sandbox", "start", "one"]);
    assert_eq!(ssh(&test, one, "test ! -e /run/note && cat /etc/note").unwrap(), "kept");

    test.run(&["down"]);
    assert!(ssh(&test, two, "true").is_err());
    test.run(&["up"]);
    assert_eq!((test.sandbox().hosts().unwrap(), identity(one)), (hosts.clone(), first_identity));

    test.run(&["sandbox", "rm", "one"]);
    test.run(&["sandbox", "add", "one"]);
    test.on_host("one", "test ! -e /etc/note");
}

#[test]
fn a_purge_removes_what_was_made_inside_and_spares_another_home() {
    let (test, other) = (TestHome::new(), TestHome::new());
    test.run(&["sandbox", "add", "same"]);
    other.run(&["sandbox", "add", "same"]);
    // What a kubelet and its containers leave: nested cgroups, one of them frozen, mounts, interfaces and rules.
    test.on_host(
        "same",
        "systemd-run --slice=pods-deep-down.slice --unit=pod unshare --net --mount --pid --fork sleep infinity
         pod=$(systemctl show --property=MainPID --value pod)
         if cd /sys/fs/cgroup/freezer; then
             mkdir paused; echo $pod >paused/cgroup.procs; echo FROZEN >paused/freezer.state
         else
             systemctl freeze pod
         fi
         mkdir /var/volume; mount -t tmpfs volume /var/volume
         ip link add cni0 type bridge; nft add table ip kube-proxy",
    );

    test.purge_and_check();
    assert_eq!(ssh(&other, &other.sandbox().hosts().unwrap()[0], "hostname").unwrap(), "same");
}

#[test]
fn a_host_that_shut_itself_down_or_is_rebooting_starts_again() {
    let test = TestHome::new();
    test.run(&["sandbox", "add", "tired"]);
    // The command may be killed along with the host.
    let _ = test.try_run(&["sandbox", "exec", "tired", "--", "systemctl", "poweroff"]);
    eventually("the host is off", || Some(test.run(&["sandbox", "list"])).filter(|s| s.contains("stopped")).ok_or(()));
    test.run(&["sandbox", "start", "tired"]);

    let boot_id = || test.on_host("tired", "cat /proc/sys/kernel/random/boot_id");
    let before = boot_id();
    // It holds the shutdown up, and sshd with it, so that the start comes while the host is on its way down.
    let slow = "systemd-run -p RemainAfterExit=yes -p After=ssh.service -p 'ExecStop=/bin/sleep 1' true";
    test.on_host("tired", &format!("{slow}; systemctl reboot"));
    test.run(&["sandbox", "start", "tired"]);
    assert_ne!(boot_id(), before);
    test.purge_and_check();
}

#[test]
fn a_stand_in_for_sys_is_writable_inside() {
    let test = TestHome::new();
    let sysfs = test.scratch("a sys, odd:name");
    let add = || test.try_run(&["sandbox", "add", "tuned", "--sysfs", sysfs.to_str().unwrap()]);
    assert!(add().unwrap_err().contains("no folder devices/system/cpu"));

    let folders = ["devices/system/cpu", "class/powercap"];
    folders.iter().for_each(|folder| fs::create_dir_all(sysfs.join(folder)).unwrap());
    add().unwrap();
    for folder in folders {
        test.on_host("tuned", &format!("printf 7 >/run/skerry-sandbox/sys/{folder}/value"));
        assert_eq!(fs::read_to_string(sysfs.join(folder).join("value")).unwrap(), "7");
    }
}

#[test]
fn a_host_has_simulated_cpus_and_its_services_are_told_of_them() {
    let test = TestHome::new();
    test.run(&["sandbox", "add", "plain"]);
    let online = test.on_host("plain", r#"cat "$SKERRY_SYSFS_ROOT/devices/system/cpu/online""#);
    assert_eq!(online, fs::read_to_string("/sys/devices/system/cpu/online").unwrap().trim());
    test.on_host("plain", "systemctl is-system-running --wait || true");
    let told = test.on_host("plain", "systemd-run --quiet --pipe printenv SKERRY_SYSFS_ROOT");
    assert_eq!(told, "/run/skerry-sandbox/sys");
}

#[test]
fn without_root_the_sandbox_says_what_needs_root_and_why() {
    let message = TestHome::unprivileged().try_run(&["sandbox", "add", "one"]).unwrap_err();
    assert!(message.contains("adding a sandbox host needs root, because") && message.contains("sudo"), "{message}");
}

/// Stands for the Internet: a network of its own beyond the interface `uplink`, whose server tells callers their
/// address.
fn start_outside_world() {
    let (ready, thread_id) = mpsc::channel();
    std::thread::spawn(move || {
        enter_private_network();
        let listener = TcpListener::bind("0.0.0.0:80").unwrap();
        ready.send(nix::unistd::gettid()).unwrap();
        let (mut stream, caller) = listener.accept().unwrap();
        BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty);
        write!(stream, "HTTP/1.0 200 OK\r\n\r\n{}", caller.ip()).unwrap();
        drop(stream);
        // The network lasts as long as this thread.
        std::thread::park();
    });
    let outside = thread_id.recv().unwrap();
    shell(&format!(
        "ip link add uplink up type veth peer name world netns {outside}
         nsenter --target {outside} --net sh -ec 'ip link set world up; ip address add 203.0.113.1/24 dev world'
         ip address add 203.0.113.2/24 dev uplink; ip route add default via 203.0.113.1
         echo 0 >/proc/sys/net/ipv4/ip_forward"
    ));
}

#[test]
fn only_online_hosts_get_out_and_the_machines_network_is_restored() {
    enter_private_network();
    let test = TestHome::new();
    start_outside_world();
    let machine = || shell("ip -4 address; ip -4 route; nft list ruleset; grep . /proc/sys/net/ipv4/conf/*/forwarding");
    let call_out = || test.try_run(&["sandbox", "exec", "edge", "--", "curl", "-sS", "-m", "60", "http://203.0.113.1"]);
    eventually("the uplink is up", || Some(machine()).filter(|state| state.contains("state UP")).ok_or(()));
    let before = machine();

    test.run(&["sandbox", "add", "edge"]);
    assert!(call_out().is_err());
    test.run(&["sandbox", "add", "edge", "--online"]);
    assert_eq!(call_out().unwrap(), "203.0.113.2");

    test.purge_and_check();
    assert_eq!(machine(), before);
}
