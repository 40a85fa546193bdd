//! A plan as one nftables table, which is replaced in one transaction.
//!
//! Only a connection's first packet meets the policies, and only those of its two pods. Each direction has a base chain of
//! its own, since a connection must pass both. They come after kube-proxy has put a pod in a Service's place.

use std::io;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::plan::{Direction, Isolation, Plan, Ports, Protocol, Rule};
use crate::network::BRIDGE;
use crate::network::firewall::failure;

const TABLE: &str = "inet skerry-policy";
const MAX_COMMENT: usize = 128;

pub async fn load(plan: &Plan) -> io::Result<()> {
    let mut command = Command::new("nft");
    command.args(["--file", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn()?;
    let (input, text) = (child.stdin.take(), text(plan));
    let write = async move { input.ok_or(io::ErrorKind::BrokenPipe)?.write_all(text.as_bytes()).await };
    let (written, output) = tokio::join!(write, child.wait_with_output());
    let output = output?;
    if output.status.success() { written } else { Err(failure("nft", &output)) }
}

pub async fn is_loaded() -> bool {
    let listing = Command::new("nft").arg(format!("list chain {TABLE} to-node")).stdin(Stdio::null()).output().await;
    listing.is_ok_and(|listing| String::from_utf8_lossy(&listing.stdout).contains("established"))
}

fn text(plan: &Plan) -> String {
    let mut lines = vec![format!("add table {TABLE}"), format!("delete table {TABLE}")];
    if !plan.is_empty() {
        lines.push(format!("table {TABLE} {{"));
        for (at, peers) in plan.peers.iter().enumerate() {
            lines.push(format!("set peers-{at} {{ type ipv4_addr; flags interval; elements = {}; }}", set(peers)));
        }
        lines.extend(chains(&plan.egress, Direction::Egress));
        lines.extend(chains(&plan.ingress, Direction::Ingress));
        // What a node sends to its own pods is not forwarded, and so is always allowed, as the specification wants.
        for (name, hook, direction) in
            [("to-node", "input", "egress"), ("from-pods", "forward", "egress"), ("to-pods", "forward", "ingress")]
        {
            let hook = format!("type filter hook {hook} priority 1");
            lines.push(chain(name, [hook, "ct state established,related accept".into(), format!("goto {direction}")]));
        }
        lines.push("}".into());
    }
    lines.join("\n") + "\n"
}

/// One for each policy, one for each pod that leads to its policies, and one that leads to those.
fn chains(isolation: &Isolation, direction: Direction) -> Vec<String> {
    let (name, own, other) = match direction {
        Direction::Ingress => ("ingress", "daddr", "saddr"),
        Direction::Egress => ("egress", "saddr", "daddr"),
    };
    let mut chains = Vec::new();
    for (at, policy) in isolation.policies.iter().enumerate() {
        chains.push(chain(&format!("{name}-policy-{at}"), policy.rules.iter().map(|rule| accept(rule, other))));
    }
    for (address, policies) in &isolation.pods {
        let jump =
            |at: &usize| format!("jump {name}-policy-{at} comment \"{:.MAX_COMMENT$}\"", isolation.policies[*at].name);
        // A pod can always reach itself, also through a Service.
        let rules = [format!("ip {other} {address} accept")].into_iter().chain(policies.iter().map(jump));
        chains.push(chain(&format!("{name}-{address}"), rules.chain(["counter drop".into()])));
    }
    // Link-local IPv6, broadcast and multicast would get past rules that go by pods' addresses.
    let mut entry = vec![format!("iifname {BRIDGE} meta nfproto ipv6 drop")];
    if !isolation.pods.is_empty() {
        if direction == Direction::Ingress {
            entry.push(format!("oifname {BRIDGE} fib daddr type {{ broadcast, multicast }} drop"));
        }
        entry
            .push(format!("ip {own} vmap {}", set(isolation.pods.keys().map(|it| format!("{it} : goto {name}-{it}")))));
    }
    chains.push(chain(name, entry));
    chains
}

fn accept(Rule { peers, ports }: &Rule, side: &str) -> String {
    let mut words = Vec::from_iter(peers.map(|at| format!("ip {side} @peers-{at}")));
    if let Some((protocol, ports)) = ports {
        // By number, since the names come from /etc/protocols, which a machine may lack.
        let number = match protocol {
            Protocol::Tcp => 6,
            Protocol::Udp => 17,
            Protocol::Sctp => 132,
        };
        words.push(format!("meta l4proto {number}"));
        words.extend(match ports {
            Ports::All => None,
            Ports::Range(first, last) if first == last => Some(format!("th dport {first}")),
            Ports::Range(first, last) => Some(format!("th dport {first}-{last}")),
            Ports::Named(each) => Some(format!(
                "ip daddr . th dport {}",
                set(each.iter().map(|(address, port)| format!("{address} . {port}")))
            )),
        });
    }
    words.push("accept".into());
    words.join(" ")
}

fn chain(name: &str, rules: impl IntoIterator<Item = String>) -> String {
    format!("chain {name} {{\n{}\n}}", Vec::from_iter(rules).join("\n"))
}

fn set(elements: impl IntoIterator<Item = impl ToString>) -> String {
    format!("{{ {} }}", Vec::from_iter(elements.into_iter().map(|element| element.to_string())).join(", "))
}
