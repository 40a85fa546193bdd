//! Registries, a proxy, extra flags and a pool's own settings, each by nothing but fields of a WorkloadCluster.

use std::fs::{self, File};
use std::net::TcpStream;
use std::process::{Child, Command};

use serde_json::{Value, json};

use super::{CHILD, deployment, edit, settle};
use crate::harness::{Kubectl, TestHome, eventually, shell, workload_cluster};

/// Ended when dropped.
struct Daemon(Child);

impl Daemon {
    fn start(test: &TestHome, command: &[&str], address: &str) -> Self {
        let log = File::options().append(true).create(true).open(test.scratch(&format!("{}.log", command[0]))).unwrap();
        let child = Command::new(command[0]).args(&command[1..]).stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let daemon = Self(
            child.unwrap_or_else(|error| panic!("{}: {error}; `scripts/setup.sh test-full` installs it", command[0])),
        );
        eventually("it listens", || TcpStream::connect(address));
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Debian's registry, with a private CA and a password, that has Skerry's image as `app:1`. Gives the CA too.
fn registry(test: &TestHome, host: &str) -> (Daemon, String) {
    let (folder, (address, _)) = (test.scratch("").display().to_string(), host.split_once(':').unwrap());
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let ca = shell(&format!(
        "cd {folder}; {new} -subj /CN=ca -keyout ca.key -out ca.crt
        {new} -subj /CN=registry -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:{address} -keyout tls.key -out tls.crt
        htpasswd -Bbc users ada 'first:$word' >&2; cat ca.crt"
    ));
    let config = json!({
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": test.scratch("images")}},
        "http": {"addr": host, "tls": {"certificate": test.scratch("tls.crt"), "key": test.scratch("tls.key")}},
        "auth": {"htpasswd": {"realm": "test", "path": test.scratch("users")}},
    });
    let daemon = Daemon::start(test, &["docker-registry", "serve", &test.file("registry.yaml", config)], host);
    test.run(&["image", &format!("{folder}/app.tar")]);
    shell(&format!(
        "skopeo copy --quiet --dest-tls-verify=false --dest-creds 'ada:first:$word' oci-archive:{folder}/app.tar docker://{host}/app:1"
    ));
    (daemon, ca)
}

fn set_password(test: &TestHome, password: &str) {
    let metadata = json!({"name": "login", "namespace": "skerry-system"});
    let data = json!({"username": "ada", "password": password});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/basic-auth", "metadata": metadata, "stringData": data});
    test.kubectl(&["apply", "-f", &test.file("login.json", secret)]);
}

/// Waits until a new pod has pulled its image on the worker `b`.
fn pull(test: &TestHome, kubectl: &Kubectl, name: &str, image: &str) {
    let mut pulling = deployment(name, json!({"image": image, "imagePullPolicy": "Always"}));
    pulling["spec"]["template"]["spec"]["nodeName"] = json!("b");
    kubectl.run(&["apply", "-f", &test.file("pull.json", pulling)]);
    kubectl.try_line(&format!("rollout status deploy/{name} --timeout=15m")).unwrap();
}

fn pool(count: u32, changes: Value) -> Value {
    json!({"nodePools": [crate::harness::extended(json!({"name": "main", "nodeCount": count}), changes)]})
}

#[test]
#[ignore = "builds a cluster of its own"]
fn a_private_registry_serves_every_node_and_changing_it_restarts_no_pod() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a", "b"]);
    let host = format!("{}:5000", test.on_subnet("a", 1));
    let (_registry, ca) = registry(&test, &host);
    let entry = json!({"host": host, "caBundle": ca, "secretRef": {"name": "login"}});
    test.apply(&workload_cluster("lab", json!({"registries": [entry]})));
    settle(&test, "NoRegistryLogin", "spec.registries[0].secretRef: there is no Secret skerry-system/login");
    set_password(&test, "first:$word");
    settle(&test, "Ready", "2 nodes");

    let (kubectl, mut set) = (test.kubectl_of("lab"), deployment("db", json!({"image": format!("{host}/app:1")})));
    let apart = json!([{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}]);
    set["spec"]["template"]["spec"]["affinity"] =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}});
    (set["kind"], set["spec"]["replicas"]) = (json!("StatefulSet"), json!(2));
    kubectl.run(&["apply", "-f", &test.file("db.json", set)]);
    kubectl.try_line("wait statefulset/db --for=jsonpath={.status.readyReplicas}=1 --timeout=5m").unwrap();
    test.add_hosts(&["spare"]);
    edit(&test, pool(2, json!({})));
    kubectl.try_line("rollout status statefulset/db --timeout=10m").unwrap();
    assert_eq!(kubectl.try_line("get pods -l app=db -o jsonpath={..nodeName}").unwrap(), "b spare");
    settle(&test, "Ready", "3 nodes");
    let containers = || kubectl.try_line("get pods -l app=db -o jsonpath={..containerID}").unwrap();
    let before = containers();

    // A new password, and the same registry as the mirror of one that does not exist.
    shell(&format!("htpasswd -Bb {} ada second", test.scratch("users").display()));
    set_password(&test, "second");
    let mirrored = json!({"host": "images.example", "mirrors": [format!("https://{host}")], "caBundle": ca, "secretRef": {"name": "login"}});
    edit(&test, json!({"registries": [entry, mirrored]}));
    settle(&test, "Ready", "");
    pull(&test, &kubectl, "mirrored", "images.example/app:1");

    let settings = format!("Port 3128\nListen {}\nLogLevel Connect\n", test.on_subnet("a", 1));
    let proxy = format!("{}:3128", test.on_subnet("a", 1));
    let _proxy = Daemon::start(&test, &["tinyproxy", "-d", "-c", &test.file("proxy.conf", settings)], &proxy);
    edit(&test, json!({"proxy": {"https": format!("http://{proxy}")}}));
    settle(&test, "Ready", "");
    pull(&test, &kubectl, "proxied", &format!("{host}/app:1"));
    assert!(fs::read_to_string(test.scratch("tinyproxy.log")).unwrap().contains(&format!("CONNECT {host}")));
    test.on_host("b", "grep -q '^no_proxy=.*10.244.0.0/16,10.96.0.0/16$' /etc/skerry/proxy.env");
    assert_eq!(containers(), before);
    assert!(!format!("{}{}", test.get(CHILD), test.get("hosts")).contains("second"));

    test.kubectl(&["delete", super::LAB, "--timeout=10m"]);
    test.wait_for_claims("");
    test.on_host("b", "for path in /etc/containerd/certs.d /etc/skerry /var/lib/kubelet; do [ ! -e $path ]; done");
}

#[test]
#[ignore = "builds a cluster of its own"]
fn flags_and_a_pool_s_settings_take_effect_and_one_that_does_not_start_stops_the_rollout() {
    const SYSCTL: &str = "cat /proc/sys/net/ipv4/tcp_fin_timeout";
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a", "b"]);
    let original = test.on_host("b", SYSCTL);
    let runtime = "[plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.special]\nruntime_type = 'io.containerd.runc.v2'\n\
                   options.SystemdCgroup = true";
    let settings = json!({
        "containerd": runtime, "kernel": {"sysctls": {"net.ipv4.tcp_fin_timeout": "17"}},
        "taints": [{"key": "radio", "effect": "PreferNoSchedule"}],
    });
    let mut spec = pool(1, settings.clone());
    spec["extraArgs"] =
        json!({"apiServer": {"service-node-port-range": "20000-20010"}, "kubelet": {"max-open-files": "9999"}});
    test.apply(&workload_cluster("lab", spec));
    settle(&test, "Ready", "2 nodes");
    let kubectl = test.kubectl_of("lab");
    kubectl.try_line("create service nodeport low --tcp=80 --node-port=20005").unwrap();
    assert_eq!(["a", "b"].map(|host| test.on_host(host, SYSCTL)), [original.as_str(), "17"]);
    assert_eq!(kubectl.try_line("get node b -o jsonpath={.spec.taints[*].key}").unwrap(), "radio");
    let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "special"}, "handler": "special"});
    let mut special = deployment("special", json!({}));
    special["spec"]["template"]["spec"]["runtimeClassName"] = json!("special");
    kubectl.run(&["apply", "-f", &test.file("special.json", format!("{class}\n{special}"))]);
    kubectl.try_line("rollout status deploy/special --timeout=5m").unwrap();

    let invocation = || test.on_host("b", "systemctl show -P InvocationID skerry-kubelet");
    let before = invocation();
    for (component, unit) in [("kubelet", "kubelet"), ("apiServer", "apiserver")] {
        edit(&test, json!({"extraArgs": {component: {"no-such-flag": "1"}}}));
        test.wait_for_message(CHILD, "StepFailed", &format!("skerry-{unit}.service did not start"));
        edit(&test, json!({"extraArgs": {component: {"no-such-flag": null}}}));
        settle(&test, "Ready", "");
        assert_eq!(invocation(), before);
    }

    let pod = || kubectl.try_line("get pods -l app=special -o name").unwrap();
    let before = pod();
    let kubelet = json!({"cpuPolicy": "static", "topologyPolicy": "best-effort"});
    edit(&test, pool(1, crate::harness::extended(settings, json!({"kubelet": kubelet}))));
    settle(&test, "Ready", "");
    assert_ne!(pod(), before, "the node was not drained");
    assert!(
        kubectl
            .try_line("get --raw /api/v1/nodes/b/proxy/configz")
            .unwrap()
            .contains(r#""topologyManagerPolicy":"best-effort""#)
    );

    test.kubectl(&["delete", super::LAB, "--timeout=10m"]);
    test.wait_for_claims("");
    assert_eq!(test.on_host("b", &format!("{SYSCTL}; ls /etc/sysctl.d | grep skerry || true")), original);
}
