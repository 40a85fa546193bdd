//! What ties a slice's clusters to each other: federation, remote nodes, and shared files.

use std::collections::{BTreeMap, BTreeSet};

use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::skerry::{Application, Ranges};
use skerry_api::swn::{Approach, Multiclustering};
use skerry_provision::catalogue::{REMOTE_MASTER, REMOTE_TARGET, REMOTE_WORKER};

use super::entry::{Entry, Findings};

const OCM_FILE: &str = "ocm-join-hub.sh";

/// Adds the hub's applications to the master cluster, and the members' to the other clusters that run Kubernetes.
pub fn federate(entries: &mut [Entry], asked: &Multiclustering, findings: &mut Findings) {
    const HUB: &str = "spec.multiclustering.mastercluster";
    const APPROACH: &str = "spec.multiclustering.approach";
    if asked.approach == Approach::Unset {
        let unused = (!asked.master_cluster.is_empty()).then(|| IgnoredField::new(HUB, "there is no approach"));
        return findings.ignored.extend(unused);
    }
    let is_hub = |entry: &Entry| asked.master_cluster.is_empty() || entry.name == asked.master_cluster;
    let Some(hub) = entries.iter().find(|entry| is_hub(entry)).map(|entry| entry.name.clone()) else {
        return findings.errors.push(HUB, format!("the request has no cluster named {:?}", asked.master_cluster));
    };
    let is_member = |entry: &Entry| entry.name != hub && entry.spec.kubernetes.is_some();
    let members = Vec::from_iter(entries.iter().filter(|entry| is_member(entry)).map(|entry| entry.name.clone()));
    if members.is_empty() {
        return findings.errors.push(APPROACH, format!("needs a cluster with Kubernetes beside {hub}"));
    }
    // Where the user has listed the hub's side, the members wait for the file that it names.
    let listed = entries
        .iter()
        .flat_map(|entry| &entry.spec.options.applications)
        .find(|entry| entry.recipe() == "ocm-hub-init");
    let ocm_file = listed.and_then(|entry| entry.share_file.clone()).or(Some(OCM_FILE.into()));
    let members = format!("[{}]", members.join(","));
    let named = |name: &str| Application { name: name.into(), ..Default::default() };
    let with =
        |name, key: &str, value: &str| Application { parameters: [(key.into(), value.into())].into(), ..named(name) };
    for entry in entries {
        let applications = match (asked.approach, entry.name == hub, is_member(entry)) {
            (Approach::Ocm, true, _) => vec![
                Application { share_file: ocm_file.clone(), ..named("ocm-hub-init") },
                with("ocm-hub-approve", "managed_clusters", &members),
            ],
            (Approach::Ocm, _, true) => {
                vec![Application { wait_for_file: ocm_file.clone(), ..with("ocm-managed", "hub", &hub) }]
            }
            (Approach::Liqo, true, _) => vec![with("liqo-master", "peers", &members)],
            (Approach::Liqo, _, true) => {
                vec![Application { share_file: Some(format!("{}-peer-join.sh", entry.name)), ..named("liqo-peer") }]
            }
            _ => vec![],
        };
        applications.into_iter().for_each(|application| entry.imply(application, APPROACH));
    }
}

/// Tells each `remotenode-worker` which cluster it joins.
pub fn aim_remote_nodes(entries: &mut [Entry], errors: &mut FieldErrors) {
    let masters = entries.iter().filter(|entry| entry.position_of(REMOTE_MASTER).is_some());
    let masters = Vec::from_iter(masters.map(|entry| entry.name.clone()));
    for entry in entries {
        let Some(index) = entry.position_of(REMOTE_WORKER) else { continue };
        let (parameters, path) =
            (&mut entry.spec.options.applications[index].parameters, &entry.application_paths[index]);
        let is_aimed = parameters.get(REMOTE_TARGET).map_or(masters.len() == 1, |named| masters.contains(named));
        parameters.entry(REMOTE_TARGET.into()).or_insert_with(|| masters.first().cloned().unwrap_or_default());
        if masters.is_empty() {
            errors.push(path, format!("no cluster of the request has {REMOTE_MASTER}; add it to the one to join"));
        } else if !is_aimed {
            errors.push(format!("{path}.parameters"), format!("set {REMOTE_TARGET} to one of: {}", masters.join(", ")));
        }
    }
}

/// Refuses a file that nobody shares or several do, and waits that would never end.
pub fn check_files(entries: &[Entry], errors: &mut FieldErrors) {
    let mut queues: Vec<_> = entries
        .iter()
        .map(|entry| {
            entry
                .spec
                .options
                .applications
                .iter()
                .zip(&entry.application_paths)
                .filter(|(entry, _)| !entry.skip)
                .peekable()
        })
        .collect();
    let mut sharers = BTreeMap::new();
    for (application, path) in queues.iter().cloned().flatten() {
        if let Some(earlier) = application.share_file.as_ref().and_then(|file| sharers.insert(file, path)) {
            errors
                .push(format!("{path}.sharefile"), format!("{earlier} shares a file of this name too; choose another"));
        }
    }

    // Installs in thought whatever can be, until nothing more can.
    let mut shared = BTreeSet::new();
    while let Some((application, _)) = queues.iter_mut().find_map(|queue| {
        queue.next_if(|(application, _)| application.wait_for_file.as_ref().is_none_or(|file| shared.contains(file)))
    }) {
        shared.extend(&application.share_file);
    }
    let stuck = queues.into_iter().filter_map(|mut queue| queue.next());
    let stuck =
        Vec::from_iter(stuck.filter_map(|(application, path)| Some((application.wait_for_file.as_ref()?, path))));
    let is_any_unshared = stuck.iter().any(|(file, _)| !sharers.contains_key(file));
    for (file, path) in stuck {
        let message = match sharers.get(file) {
            None => format!("nobody shares {file:?}; name it in the sharefile of the application that makes it"),
            Some(_) if is_any_unshared => continue,
            Some(sharer) => {
                format!("{file:?} would never come: {sharer} shares it, and the waits form a cycle; reorder them")
            }
        };
        errors.push(format!("{path}.waitforfile"), message);
    }
}

/// Submariner routes between its clusters, so no two of their ranges may overlap.
pub fn check_submariner(entries: &[Entry], errors: &mut FieldErrors) {
    let joins =
        |entry: &&Entry| ["submariner", "submariner-broker"].iter().any(|recipe| entry.position_of(recipe).is_some());
    let joined: Vec<(_, Ranges)> =
        entries.iter().filter(joins).filter_map(|entry| Some((entry, entry.spec.parse().ok()?))).collect();
    for (index, (entry, ranges)) in joined.iter().enumerate() {
        for (field, range) in [("networkcidr", ranges.pods()), ("servicecidr", ranges.services())] {
            if let Some((other, taken)) =
                joined[..index].iter().find_map(|(other, ranges)| Some((other, ranges.overlapping(range)?)))
            {
                let message = format!(
                    "{range} overlaps {taken} of {}, and Submariner needs them apart; choose another",
                    other.name
                );
                errors.push(format!("{}.kubernetes.{field}", entry.path), message);
            }
        }
    }
}
