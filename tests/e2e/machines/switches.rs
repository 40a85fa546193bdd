//! Sandbox hosts that are switched through sushy-tools, through `ipmi_sim`, by Wake-on-LAN and by the sandbox's own BMC.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::harness::{TestHome, enter_private_network, eventually, shell};

const PASSWORD: &str = "it's-$ecret";
const SYSTEM: &str = "27946b59-9e44-4fa7-8e91-f3527a1ef094";

/// Ended when dropped.
struct Service(Child);

impl Service {
    fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn fleet(hosts: &[&str]) -> TestHome {
    // The services listen on fixed ports.
    enter_private_network();
    let mut test = TestHome::new();
    test.set_env("SKERRY_CHECK_INTERVAL", "6s");
    test.set_env("SKERRY_SSH_TIMEOUT", "5s");
    test.run(&["up"]);
    test.add_hosts(hosts);
    set_password(&test, PASSWORD);
    test
}

fn set_password(test: &TestHome, password: &str) {
    let (metadata, data) =
        (json!({"name": "bmc", "namespace": "skerry-system"}), json!({"username": "admin", "password": password}));
    test.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}));
}

fn set_switch(test: &TestHome, host: &str, switch: Value) {
    let patch = json!([{"op": "add", "path": "/spec/power", "value": switch}]).to_string();
    test.kubectl(&["patch", "host", host, "--type=json", "-p", &patch]);
}

/// Waits for the reason of the condition PowerReady, and gives its message.
#[track_caller]
fn wait_for_switch(test: &TestHome, host: &str, reason: &str) -> String {
    eventually(&format!("the switch of {host} is {reason}"), || {
        let host = test.get(&format!("host/{host}"));
        let found = host["status"]["conditions"].as_array().unwrap().iter().find(|it| it["type"] == "PowerReady");
        let is_so = |it: &&Value| it["reason"] == reason && it["observedGeneration"] == host["metadata"]["generation"];
        found.filter(is_so).map(|it| it["message"].to_string()).ok_or(format!("{found:?}"))
    })
}

fn is_running(test: &TestHome, name: &str) -> bool {
    test.sandbox().hosts().unwrap().iter().any(|host| host.name == name && host.running)
}

/// Switches a host off and on, and checks that it was shut down and not cut off.
fn off_and_on(test: &TestHome, host: &str) {
    let object = format!("host/{host}");
    let unit = "[Service]\\nRemainAfterExit=yes\\nExecStart=true\\nExecStop=touch /var/stopped-cleanly\\n";
    test.on_host(
        host,
        &format!(
            "rm -f /var/stopped-cleanly; printf '{unit}' >/run/systemd/system/witness.service; systemctl start witness"
        ),
    );
    test.run(&["host", "power", host, "off"]);
    test.wait_for(&object, "SwitchedOff");
    eventually("it is off", || if is_running(test, host) { Err(()) } else { Ok(()) });
    assert_eq!(test.get(&object)["status"]["power"]["state"], "Off");
    test.run(&["host", "power", host, "on"]);
    test.wait_until_ready(&object);
    assert_eq!(test.get(&object)["status"]["power"]["state"], "On");
    test.on_host(host, "test -e /var/stopped-cleanly");
}

/// Wrong credentials are named, and switch nothing off.
fn refuses_a_wrong_password(test: &TestHome, host: &str) {
    set_password(test, "wrong");
    assert!(wait_for_switch(test, host, "BmcRefused").contains("correct them in the Secret skerry-system/bmc"));
    assert!(
        test.try_run(&["host", "power", host, "off"]).unwrap_err().contains("refused the username or the password")
    );
    assert!(is_running(test, host));
    test.wait_until_ready(&format!("host/{host}"));
    set_password(test, &format!("{PASSWORD}\n"));
    test.run(&["host", "power", host, "on"]);
    wait_for_switch(test, host, "Ready");
}

/// Starts sushy-tools with TLS and a password, and wires its one system to a sandbox host. Gives its certificate.
fn sushy(test: &TestHome, host: &'static str) -> (Service, String) {
    let issued = rcgen::generate_simple_self_signed(["a-name-of-its-own".to_owned()]).unwrap();
    let (certificate, key) =
        (test.file("bmc.crt", issued.cert.pem()), test.file("bmc.key", issued.signing_key.serialize_pem()));
    let python = test.machine_fixture("sushy/bin/python");
    let hash = "import bcrypt, sys; print('admin:' + bcrypt.hashpw(sys.argv[1].encode(), bcrypt.gensalt(4)).decode())";
    let users = test.file("users", crate::harness::output(Command::new(&python).args(["-c", hash, PASSWORD])).unwrap());
    let (listener, sandbox) = (TcpListener::bind("127.0.0.1:0").unwrap(), test.sandbox());
    let settings = format!(
        "SUSHY_EMULATOR_FAKE_SYSTEMS = [dict(uuid='{SYSTEM}', name='a', power_state='On', external_notifier=True, nics=[])]\n\
         EXTERNAL_NOTIFICATION_URL = 'http://{}'\nSUSHY_EMULATOR_AUTH_FILE = {users:?}\nSUSHY_EMULATOR_STATE_DIR = {:?}\n",
        listener.local_addr().unwrap(),
        test.scratch("sushy"),
    );
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let headers =
                Vec::from_iter(stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
            let length = headers.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).unwrap();
            let system: Value = serde_json::from_reader(stream.by_ref().take(length)).unwrap();
            match system["power_state"].as_str().filter(|_| system["pending_power"].is_null()) {
                Some("On") => drop(sandbox.start(host).unwrap()),
                // The machine is shutting down by itself.
                Some(_) => eventually("it is down", || sandbox.exec(host, ["true"]).err().map(drop).ok_or(())),
                None => {}
            }
            stream.get_mut().write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n").unwrap();
        }
    });
    let mut emulator = Command::new(python);
    emulator.args([
        "-m",
        "sushy_tools.emulator.main",
        "--fake",
        "--interface",
        &test.on_subnet(host, 1).to_string(),
        "--port",
        "8443",
    ]);
    emulator.args([
        "--ssl-certificate",
        &certificate,
        "--ssl-key",
        &key,
        "--config",
        &test.file("sushy.conf", settings),
    ]);
    (Service::start(&mut emulator), issued.cert.pem())
}

#[test]
#[ignore = "needs sushy-tools"]
fn a_host_is_switched_by_redfish_beside_one_whose_bmc_hangs() {
    let test = fleet(&["a", "hung", "gate"]);
    let secret = json!({"name": "bmc"});
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    set_switch(
        &test,
        "hung",
        json!({"redfish": {"url": format!("http://{}", silent.local_addr().unwrap()), "secretRef": secret}}),
    );
    let (_sushy, certificate) = sushy(&test, "a");
    let url = format!("https://{}:8443", test.on_subnet("a", 1));
    set_switch(&test, "a", json!({"redfish": {"url": url, "secretRef": secret}}));
    assert!(wait_for_switch(&test, "a", "BmcUntrusted").contains("caBundle"));
    let redfish = json!({"url": url, "secretRef": secret, "caBundle": certificate});
    set_switch(&test, "a", json!({"redfish": redfish}));
    wait_for_switch(&test, "a", "Ready");
    off_and_on(&test, "a");
    refuses_a_wrong_password(&test, "a");

    // From now on only the gate reaches the BMC.
    shell(&format!(
        "nft 'table ip t {{ chain c {{ type filter hook input priority 0; ip saddr != {} tcp dport 8443 reject; }}; }}'",
        test.address_of("gate")
    ));
    wait_for_switch(&test, "a", "BmcUnreachable");
    set_switch(&test, "a", json!({"redfish": redfish, "via": "gate"}));
    wait_for_switch(&test, "a", "Ready");

    assert!(wait_for_switch(&test, "hung", "BmcUnreachable").contains("nothing came within 20s"));
    test.wait_until_ready("host/hung");
    assert!(test.try_run(&["host", "power", "hung", "off"]).unwrap_err().contains("does not answer"));
    assert!(is_running(&test, "hung"));
}

/// Starts `ipmi_sim`, whose chassis is a sandbox host.
fn ipmi_sim(test: &TestHome, host: &str) -> Service {
    let (skerry, home) = (test.command().get_program().to_str().unwrap().to_owned(), &test.home);
    let sandbox =
        format!("env SKERRY_HOME={} SKERRY_CACHE={} {skerry} sandbox", home.path().display(), home.cache().display());
    let control = test.file(
        "chassis",
        format!(
            "#!/bin/sh\ncase \"$*\" in\n'get power') echo power:$({sandbox} list | grep -c '^{host} .*running') ;;\n\
             'set power 1') {sandbox} start {host} >/dev/null 2>&1 & ;;\n'set power 0') {sandbox} stop {host} ;;\nesac\n"
        ),
    );
    fs::set_permissions(&control, fs::Permissions::from_mode(0o755)).unwrap();
    let lan = format!(
        "name \"bmc\"\nset_working_mc 0x20\nstartlan 1\naddr {} 6230\npriv_limit admin\nallowed_auths_admin md5\n\
         guid a123456789abcdefa123456789abcdef\nendlan\nchassis_control \"{control}\"\n\
         user 2 true \"admin\" \"{PASSWORD}\" admin 10 md5\n",
        test.on_subnet(host, 1)
    );
    let commands = "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n";
    fs::create_dir(test.scratch("ipmi")).unwrap();
    let mut simulator = Command::new("ipmi_sim");
    simulator.args(["-n", "-c", &test.file("lan.conf", lan), "-f", &test.file("bmc.emu", commands), "-s"]);
    Service::start(simulator.arg(test.scratch("ipmi")))
}

#[test]
#[ignore = "needs ipmi_sim"]
fn a_host_is_switched_by_ipmi_beside_one_whose_bmc_is_silent() {
    let test = fleet(&["a", "hung", "gate"]);
    let ipmi = |address: String| json!({"address": address, "secretRef": {"name": "bmc"}});
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    set_switch(&test, "hung", json!({"ipmi": ipmi(silent.local_addr().unwrap().to_string())}));
    let _simulator = ipmi_sim(&test, "a");
    let bmc = ipmi(format!("{}:6230", test.on_subnet("a", 1)));
    set_switch(&test, "a", json!({"ipmi": bmc}));
    wait_for_switch(&test, "a", "Ready");
    off_and_on(&test, "a");
    refuses_a_wrong_password(&test, "a");

    test.offer_packages("gate");
    set_switch(&test, "a", json!({"ipmi": bmc, "via": "gate"}));
    wait_for_switch(&test, "a", "Ready");
    test.on_host("gate", "command -v ipmitool");
    assert!(wait_for_switch(&test, "hung", "BmcUnreachable").contains("does not answer"));
    test.wait_until_ready("host/hung");
}

#[test]
fn a_neighbour_broadcasts_the_magic_packet_and_the_host_wakes() {
    let test = fleet(&["a", "neighbour"]);
    assert!(test.try_run(&["host", "power", "a", "off"]).unwrap_err().contains("set spec.power"));
    set_switch(&test, "a", json!({"wakeOnLan": {}}));
    let mac = test.on_host("a", "cat /sys/class/net/eth0/address");
    let mac = Vec::from_iter(mac.split(':').map(|byte| u8::from_str_radix(byte, 16).unwrap()));

    // This stands in for the network card. It is on the link under an address of its own, so it hears only broadcasts.
    use nix::sys::socket::{AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, socket};
    let card = socket(AddressFamily::Packet, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::EthAll).unwrap();
    let sandbox = test.sandbox();
    let card = std::thread::spawn(move || {
        let (magic, mut frame) = ([vec![0xff; 6], mac.repeat(16)].concat(), [0; 2048]);
        loop {
            let length = recv(std::os::fd::AsRawFd::as_raw_fd(&card), &mut frame, MsgFlags::empty()).unwrap();
            if frame.starts_with(&[0xff; 6]) && frame[..length].ends_with(&magic) {
                return sandbox.start("a").unwrap();
            }
        }
    });
    off_and_on(&test, "a");
    assert!(card.join().unwrap().running);
    assert_eq!(test.on_host("neighbour", "ip neighbour | grep -c ff:ff:ff || true"), "0");
}

#[test]
#[ignore = "waits for repair"]
fn repair_switches_a_dead_host_off_and_on_before_it_replaces_it_and_leaves_one_alone_that_is_off_by_order() {
    let test = fleet(&["a", "b", "spare"]);
    let _bmc = Service::start(test.command().args(["sandbox", "bmc"]));
    ["a", "b"].iter().for_each(|host| drop(wait_for_switch(&test, host, "Ready")));
    let spec = json!({"pools": [{"name": "main", "count": 2}], "repair": {"after": "40s"}});
    test.apply(&json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": "c"}, "spec": spec}));
    test.wait_until_ready("clusters.skerry.dev/c");
    assert!(test.try_run(&["host", "power", "b", "off"]).unwrap_err().contains("it serves the cluster default/c"));
    test.run(&["host", "power", "b", "off", "--force"]);
    test.wait_for("host/b", "SwitchedOff");

    let boot = || test.on_host("a", "cat /proc/sys/kernel/random/boot_id");
    let before = boot();
    test.on_host("a", "systemctl stop ssh");
    test.wait_for("host/a", "Unreachable");
    test.wait_until_ready("host/a");
    assert_ne!(boot(), before);
    assert_eq!((test.claimed_hosts().as_str(), is_running(&test, "b")), ("a b", false));

    // This one outlasts a restart.
    test.on_host("a", "systemctl mask ssh ssh.socket; systemctl stop --no-block ssh");
    test.wait_for_claims("a b spare");
    test.wait_for("host/a", "Quarantined");
}
