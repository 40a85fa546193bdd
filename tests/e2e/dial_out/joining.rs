//! Invitations, and the life of a host's credential.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use serde_json::{Value, json};

use super::paste;
use crate::harness::{TestHome, eventually, shell};

const TRACES: &str = "ls -d /*/dial-skerry* /etc/systemd/system/dial-skerry* 2>/dev/null || true
    grep -hs skerry /root/.ssh/authorized_keys /home/*/.ssh/authorized_keys || true";

/// An HTTP proxy that wants the login `ada:secret`, and leads only to the gateway. It reports each connection.
fn proxy(address: Ipv4Addr, gateway: SocketAddr) -> (SocketAddr, Receiver<()>) {
    let (listener, (report, reports)) = (TcpListener::bind((address, 0)).unwrap(), channel());
    let local = listener.local_addr().unwrap();
    let pump = |mut from: TcpStream, mut to: TcpStream| {
        thread::spawn(move || (copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
    };
    thread::spawn(move || {
        for mut near in listener.incoming().flatten() {
            let lines = BufReader::new(&near).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = String::from_iter(lines);
            if head.starts_with(&format!("CONNECT {gateway} "))
                && head.contains("Basic YWRhOnNlY3JldA==")
                && let Ok(far) = TcpStream::connect(gateway)
            {
                let _ = (near.write_all(b"HTTP/1.1 200 OK\r\n\r\n"), report.send(()));
                pump(near.try_clone().unwrap(), far.try_clone().unwrap());
                pump(far, near);
            }
        }
    });
    (local, reports)
}

fn wait_for_ssh(test: &TestHome, host: &str) {
    eventually(&format!("{host} answers through the gateway"), || test.try_run(&["doctor", "--host", host]));
}

#[test]
#[ignore = "slow: make test-dial-out"]
fn an_invitation_works_once_and_its_credential_lasts_until_the_host_is_deleted() {
    let test = TestHome::new();
    test.run(&["up"]);
    assert!(test.try_run(&["host", "invite"]).unwrap_err().contains("skerry up --gateway"));
    test.run(&["sandbox", "add", "--nat", "a", "b"]);
    let gateway = test.management().gateway().unwrap().unwrap();
    let machine = test.sandbox().machine_address().unwrap().unwrap();

    // Even a route to the NAT leads to no host.
    let ([x, y, z, _], inside) = (machine.octets(), test.address_of("a"));
    shell(&format!("ip route add {inside} via {x}.{y}.{z}.2"));
    assert!(TcpStream::connect_timeout(&(inside, 22).into(), std::time::Duration::from_secs(2)).is_err());
    shell(&format!("ip route delete {inside}"));

    let expired = test.run(&["host", "invite", "--expires-in", "1s"]);
    let revoked = test.run(&["host", "invite", "gone"]);
    test.run(&["host", "uninvite", "gone"]);
    eventually("it has expired", || test.run(&["host", "invitations"]).find("expired").ok_or(()));
    assert!(paste(&test, "a", &expired).unwrap_err().contains("this invitation expired at"));
    assert!(paste(&test, "a", &revoked).unwrap_err().contains("used or revoked"));
    assert_eq!(test.on_host("a", TRACES), "");

    let invitation = test.run(&["host", "invite", "-l", "rack=1"]);
    paste(&test, "a", &invitation).unwrap();
    assert!(paste(&test, "b", &invitation).unwrap_err().contains("used or revoked"));
    test.wait_until_ready("host/a");
    let (host, keys) = (test.get("host/a"), test.sandbox().hosts().unwrap());
    assert_eq!(host["metadata"]["labels"]["rack"], "1");
    assert_eq!(host["spec"]["ssh"]["hostKey"], keys[0].host_key);
    assert_eq!(host["status"]["facts"]["nodeAddress"], json!(inside));
    assert_ne!(test.on_host("a", "ps -o uid= -p $(systemctl show -P MainPID dial-skerry)"), "0");

    // A login with sudo pastes it, on a machine whose only way out is a proxy.
    let (proxy, proxied) = proxy(machine, gateway);
    let rule = format!("type filter hook output priority 0; tcp dport {} drop", gateway.port());
    test.on_host("b", &format!("nft 'table ip walled {{ chain output {{ {rule}; }}; }}'"));
    test.on_host("b", "useradd -m -p '*' ops; echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops");
    let invitation = test.run(&["host", "invite", "second", "--user", "ops"]);
    let login = format!("HTTPS_PROXY=http://ada:secret@{proxy}");
    test.run(&["sandbox", "exec", "b", "--", "runuser", "-u", "ops", "--", "env", &login, "sh", "-c", &invitation]);
    test.wait_until_ready("host/second");
    assert!(proxied.try_iter().count() >= 4, "the installer, the binary, the join and the link");
    assert_eq!(test.get("host/second")["spec"]["ssh"]["dialOut"]["network"], host["spec"]["ssh"]["dialOut"]["network"]);

    let mut link: Value = serde_json::from_str(&test.on_host("a", "cat /etc/dial-skerry/link.v1.json")).unwrap();
    let credential = link["credential"].as_str().unwrap().to_owned();
    link["name"] = json!("second");
    let posing =
        test.command().args(["dialer", "run"]).stdin(std::fs::File::open(test.file("link", link)).unwrap()).output();
    assert!(String::from_utf8_lossy(&posing.unwrap().stderr).contains("no Host second has this credential"));
    let token = format!("--token={credential}");
    let (none, server) = (test.file("none", ""), test.management().url().unwrap());
    let asked =
        ["--kubeconfig", &none, "--server", &server, "--insecure-skip-tls-verify", &token, "get", "--raw", "/api"];
    assert!(test.try_kubectl(&asked).unwrap_err().contains("logged in"));

    // It outlasts a cluster, a power cut, and the management cluster itself.
    let spec = json!({"pools": [{"name": "main", "count": 2}], "accounts": [{"name": "ada"}]});
    test.apply(&json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": "c"}, "spec": spec}));
    test.wait_until_ready("cluster/c");
    test.kubectl(&["delete", "cluster/c", "--timeout=10m"]);
    test.wait_for_claims("");
    test.run(&["sandbox", "stop", "a"]);
    test.run(&["sandbox", "start", "a"]);
    wait_for_ssh(&test, "a");
    let backup = test.file("backup", "");
    test.run(&["backup", &backup]);
    assert!(!String::from_utf8_lossy(&std::fs::read(&backup).unwrap()).contains(&credential));
    test.management().down().unwrap();
    let new = TestHome::new();
    new.run(&["up", "--gateway", &gateway.to_string()]);
    new.run(&["restore", &backup]);
    for host in ["a", "second"] {
        wait_for_ssh(&new, host);
        new.wait_until_ready(&format!("host/{host}"));
    }

    // A machine that answers is cleaned. One that does not is refused when it returns.
    new.kubectl(&["delete", "host/second", "--timeout=10m"]);
    assert_eq!(test.on_host("b", TRACES), "");
    eventually("its dialer has ended", || paste(&test, "b", "! systemctl is-active dial-skerry"));
    test.run(&["sandbox", "stop", "a"]);
    new.kubectl(&["delete", "host/a", "--timeout=10m"]);
    test.run(&["sandbox", "start", "a"]);
    eventually("it is refused", || paste(&test, "a", "journalctl -u dial-skerry | grep 'no Host a has this'"));
    paste(&test, "a", &new.run(&["host", "invite"])).unwrap();
    new.wait_until_ready("host/a");

    let before = new.get("host/a")["spec"]["ssh"]["dialOut"]["credentialSha256"].take();
    paste(&test, "a", &new.run(&["host", "invite", "a", "--replace"])).unwrap();
    assert_ne!(new.get("host/a")["spec"]["ssh"]["dialOut"]["credentialSha256"], before);
    wait_for_ssh(&new, "a");
}
