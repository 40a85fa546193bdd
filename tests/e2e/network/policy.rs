//! Who reaches whom under each of a list of NetworkPolicies, beside what the specification says.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::subnets::{NODES, ROUTER};
use crate::harness::{Kubectl, TestHome, eventually, extended};

/// Each with its node. A namespace has the label `team`, and a pod the label `app`, with its name.
const PODS: [(&str, &str); 5] = [("x/a", "a"), ("x/b", "a"), ("x/c", "far"), ("y/a", "b"), ("y/b", "a")];
/// Each pod listens on both, and its Service leads there from the ports that are 8000 lower.
const PORTS: [u16; 2] = [8080, 8081];
/// A machine that is no node.
const OUTSIDE: &str = "outside";

/// The policies of the namespace `x`, and whether they let a connection through: from, to, and on which port.
type Case<'a> = (Vec<Value>, Box<dyn Fn(&str, &str, u16) -> bool + 'a>);

pub struct Pods<'a> {
    test: &'a TestHome,
    kubectl: Kubectl,
    /// Each pod's own, and its Service's.
    addresses: BTreeMap<&'static str, [String; 2]>,
}

/// A line of shell that sets `pod` to the network namespace which has the address.
pub fn enter(address: &str) -> String {
    format!(
        "for name in $(ls /run/netns); do if ip -n $name -o address | grep -qF ' {address}/'; then pod=$name; fi; done"
    )
}

fn object(kind: &str, path: &str, spec: Value) -> Value {
    let (namespace, name) = path.split_once('/').unwrap();
    let version = if kind == "NetworkPolicy" { "networking.k8s.io/v1" } else { "v1" };
    let metadata = json!({"namespace": namespace, "name": name, "labels": {"app": name}});
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn container(name: &str, arguments: &str) -> Value {
    json!({"name": name, "image": skerry_provision::image::SKERRY, "args": Vec::from_iter(arguments.split(' '))})
}

impl<'a> Pods<'a> {
    pub fn start(test: &'a TestHome, kubectl: Kubectl) -> Self {
        let mut pods = Self { test, kubectl, addresses: BTreeMap::new() };
        let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"team": name}}});
        let mut objects = Vec::from(["x", "y"].map(namespace));
        for (pod, node) in PODS {
            // The name `web` is the first port of the pods `a`, and the second of the others.
            let containers = PORTS.map(|port| {
                let name = if (port == PORTS[0]) == pod.ends_with('a') { "web" } else { "other" };
                let ports = json!({"ports": [{"name": name, "containerPort": port}]});
                extended(container(name, &format!("probe serve hello --port {port}")), ports)
            });
            objects.push(object("Pod", pod, json!({"nodeName": node, "containers": containers})));
            let ports = PORTS.map(|port| json!({"name": format!("p{port}"), "port": port - 8000, "targetPort": port}));
            objects.push(object("Service", pod, json!({"selector": {"app": &pod[2..]}, "ports": ports})));
        }
        pods.apply(&objects);
        for (pod, _) in PODS {
            let field = |kind, path| {
                let line = format!("get {kind} -n {} -o jsonpath={{{path}}}", pod.replace('/', " "));
                eventually("it has an address", || {
                    pods.kubectl.try_line(&line).ok().filter(|it| !it.is_empty()).ok_or(&line)
                })
            };
            let addresses = [field("pod", ".status.podIP"), field("service", ".spec.clusterIP")];
            pods.addresses.insert(pod, addresses);
        }
        pods
    }

    pub fn address(&self, pod: &str) -> &str {
        &self.addresses[pod][0]
    }

    /// A new namespace has no service account at first.
    fn apply(&self, objects: &[Value]) {
        let list = self.test.file("objects.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}));
        eventually("they are applied", || self.kubectl.try_run(&["apply", "-f", &list]));
    }

    /// Each destination with its port, and where to dial it.
    fn targets(&self) -> Vec<(&str, u16, String)> {
        let of_port = |port: u16| {
            let pods = self.addresses.iter().flat_map(move |(pod, [own, service])| {
                [(*pod, port, format!("{own}/{port}")), (*pod, port, format!("{service}/{}", port - 8000))]
            });
            pods.chain([(OUTSIDE, port, format!("{ROUTER}/{port}"))])
        };
        PORTS.into_iter().flat_map(of_port).collect()
    }

    /// Dials every target from every pod, and gives those that are not as `is_allowed` says.
    fn surprises(&self, is_allowed: &dyn Fn(&str, &str, u16) -> bool) -> Vec<String> {
        let targets = self.targets();
        let all = Vec::from_iter(targets.iter().map(|target| target.2.as_str())).join(" ");
        let of_pod = |(from, node): (&str, &str)| {
            let dial = format!(r#"for to in {all}; do (timeout 1 bash -c ": >/dev/tcp/$to" && echo $to) & done; wait"#);
            let script = format!("{}; ip netns exec $pod bash -c '{dial}'", enter(self.address(from)));
            let open = BTreeSet::from_iter(self.test.on_host(node, &script).lines().map(String::from));
            let wrong = targets
                .iter()
                .filter(|(to, port, at)| open.contains(at) != (from == *to || is_allowed(from, to, *port)));
            Vec::from_iter(wrong.map(|(to, _, at)| format!("{from} to {to} at {at}: open is {}", open.contains(at))))
        };
        PODS.into_iter().flat_map(of_pod).collect()
    }

    fn set_policies(&self, specs: &[Value]) {
        self.kubectl.run(&["delete", "networkpolicies", "--all", "--all-namespaces"]);
        let policy = |(at, spec): (usize, &Value)| object("NetworkPolicy", &format!("x/p{at}"), spec.clone());
        if !specs.is_empty() {
            self.apply(&Vec::from_iter(specs.iter().enumerate().map(policy)));
        }
    }

    fn cases(&self) -> Vec<Case<'_>> {
        let (app, team) = (|it| json!({"matchLabels": {"app": it}}), |it| json!({"matchLabels": {"team": it}}));
        let ingress =
            |pods: Value, rules: Value| json!({"podSelector": pods, "policyTypes": ["Ingress"], "ingress": rules});
        let egress =
            |pods: Value, rules: Value| json!({"podSelector": pods, "policyTypes": ["Egress"], "egress": rules});
        let (all, in_x) = (|| json!({}), |pod: &str| pod.starts_with("x/"));
        let is_web = |pod: &str, port| pod != OUTSIDE && (port == 8080) == pod.ends_with('a');
        let not_a = json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["a"]}]});
        let except = |pod| [format!("{}/32", self.address(pod))];
        vec![
            (vec![], Box::new(|_, _, _| true)),
            (vec![ingress(all(), json!([]))], Box::new(move |_, to, _| !in_x(to))),
            (vec![egress(all(), json!([]))], Box::new(move |from, _, _| !in_x(from))),
            // Policies add up. A peer with both selectors needs both, and one without a namespace means the policy's.
            (
                vec![
                    ingress(all(), json!([{"from": [{"podSelector": not_a}], "ports": [{"port": 8080}]}])),
                    ingress(app("c"), json!([{"from": [{"namespaceSelector": team("y"), "podSelector": app("a")}]}])),
                    ingress(app("a"), json!([{"ports": [{"port": 8081, "endPort": 9000}, {"protocol": "UDP"}]}])),
                ],
                Box::new(move |from, to, port| {
                    !in_x(to)
                        || matches!((from, to, port), ("x/b" | "x/c", _, 8080) | ("y/a", "x/c", _) | (_, "x/a", 8081))
                }),
            ),
            (
                vec![
                    ingress(all(), json!([{"ports": [{"port": "web"}]}])),
                    egress(app("b"), json!([{"to": [{"namespaceSelector": all()}], "ports": [{"port": "web"}]}])),
                ],
                Box::new(move |from, to, port| is_web(to, port) || !in_x(to) && from != "x/b"),
            ),
            // Both ends must agree.
            (
                vec![
                    ingress(
                        not_a.clone(),
                        json!([{"from": [{"ipBlock": {"cidr": "10.244.0.0/16", "except": except("y/b")}}]}]),
                    ),
                    egress(app("a"), json!([{"to": [{"ipBlock": {"cidr": "0.0.0.0/0", "except": except("x/c")}}]}])),
                    egress(
                        app("c"),
                        json!([{"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}], "ports": [{"port": 8081}]}]),
                    ),
                ],
                Box::new(|from, to, port| match (from, to) {
                    ("y/b", "x/b" | "x/c") | ("x/a", "x/c") => false,
                    ("x/c", _) => (to, port) == (OUTSIDE, 8081),
                    _ => true,
                }),
            ),
        ]
    }

    #[track_caller]
    fn settle(&self, what: &str, is_allowed: &dyn Fn(&str, &str, u16) -> bool) {
        eventually(what, || Some(self.surprises(is_allowed)).filter(|it| !it.is_empty()).map_or(Ok(()), Err));
    }

    pub fn agree_with_the_specification(&self) {
        for (policies, is_allowed) in self.cases() {
            self.set_policies(&policies);
            self.settle(&format!("{} hold", json!(policies)), &is_allowed);
        }

        let peers = [json!({"namespaceSelector": {"matchLabels": {"trusted": "yes"}}})];
        let dns = json!({"to": [{"namespaceSelector": {}}], "ports": [{"protocol": "UDP", "port": 53}]});
        self.set_policies(&[json!({"podSelector": {}, "ingress": [{"from": peers}], "egress": [dns, {"to": peers}]})]);
        self.settle("x is cut off", &|from, to, _| !from.starts_with('x') && !to.starts_with('x'));
        let from_a = |target: &str| self.kubectl.try_line(&format!("exec -n x a -c web -- /skerry probe get {target}"));
        assert!(from_a(&format!("{}:22 --timeout 1s", NODES[0].1)).unwrap_err().contains("cannot connect"));
        // Its own node always reaches a pod. Link-local IPv6 is no way round.
        self.test.on_host("a", &format!("curl -fsS -m 10 {}:8080", self.address("x/a")));
        let ping = format!(
            "{}; to=$(ip -n $pod -o -6 address show eth0 | grep -o 'fe80[^/]*'); {}; ip netns exec $pod busybox ping6 -c 1 -W 2 $to%eth0 >/dev/null",
            enter(self.address("x/a")),
            enter(self.address("y/b")),
        );
        self.test.on_host("a", &format!("{ping} && exit 1; nft delete table inet skerry-policy"));

        self.kubectl.run(&["label", "namespace", "y", "trusted=yes"]);
        self.settle("a label lets y in, and the rules are back", &|from, to, _| {
            from.starts_with('y') || to.starts_with('y')
        });
        assert_eq!(from_a("a.y:80").unwrap(), "hello");
        self.set_policies(&[]);
        eventually("the rules go with the last policy", || {
            Some(self.test.on_host("a", "nft list tables")).filter(|it| !it.contains("skerry")).ok_or(())
        });
        self.test.on_host("a", &ping);
    }

    /// Each pod's first act is one attempt to connect.
    pub fn are_never_open_before_their_policies_hold(&self) {
        self.test.on_host("a", "systemctl stop skerry-agent");
        self.set_policies(&[
            json!({"podSelector": {}, "policyTypes": ["Egress"], "egress": [{"ports": [{"port": 8080}]}]}),
        ]);
        let client = |port| {
            let containers = [container("main", &format!("probe connect {ROUTER}:{port} --timeout 1s"))];
            object(
                "Pod",
                &format!("x/to-{port}"),
                json!({"nodeName": "a", "restartPolicy": "Never", "containers": containers}),
            )
        };
        self.apply(&PORTS.map(client));
        eventually("both wait for the agent", || {
            Some(self.test.on_host("a", "pgrep -fc 'skerry cn[i]$' || true")).filter(|count| count == "2").ok_or(())
        });
        self.test.on_host("a", "systemctl start skerry-agent");
        let phases = eventually("both have ended", || {
            let phases = self.kubectl.try_line("get pods -n x to-8080 to-8081 -o jsonpath={.items[*].status.phase}")?;
            if phases.contains("ing") { Err(phases) } else { Ok(phases) }
        });
        assert_eq!(phases, "Succeeded Failed");
    }
}
