//! What a namespace's annotations allow its requests.

use std::iter::Sum;

use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

use crate::duration;
use crate::field::FieldError;
use crate::keys::{self, annotation};
use crate::skerry::{ClusterSpec, Size, format_bytes, parse_bytes};
use crate::wording::count;

#[derive(Debug, Default)]
pub struct Limits {
    pub hosts: Option<u64>,
    pub cpus: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub duration: Option<SignedDuration>,
}

/// What counts toward the limits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    /// VMs included.
    pub hosts: u64,
    pub servers: u64,
    pub of_vms: Size,
}

impl Share {
    pub fn of(spec: &ClusterSpec) -> Self {
        let share = |pool: crate::skerry::Pool| Self {
            hosts: pool.max().into(),
            servers: if pool.vm.is_some() { 0 } else { pool.max().into() },
            of_vms: pool.vm.as_ref().map(|vm| vm.size().times(pool.max())).unwrap_or_default(),
        };
        spec.all_pools().into_iter().map(share).sum()
    }
}

impl Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        let add = |a: Self, b: Self| Self {
            hosts: a.hosts + b.hosts,
            servers: a.servers + b.servers,
            of_vms: a.of_vms + b.of_vms,
        };
        shares.fold(Self::default(), add)
    }
}

impl Limits {
    /// A limit that cannot be read allows nothing.
    pub fn of(namespace: Option<&Namespace>) -> Result<Self, FieldError> {
        fn read<T>(from: &Namespace, key: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, FieldError> {
            let unreadable = |why| format!("its annotation {key}: {why}; ask an administrator to fix it");
            let limit = keys::annotation_of(from, key).map(parse).transpose();
            limit.map_err(|why| FieldError::new("metadata.namespace", unreadable(why)))
        }
        let Some(namespace) = namespace else { return Ok(Self::default()) };
        let number = |text: &str| text.trim().parse().map_err(|_| format!("{text:?} is not a count"));
        Ok(Self {
            hosts: read(namespace, annotation::MAX_HOSTS, number)?,
            cpus: read(namespace, annotation::MAX_CPUS, number)?,
            memory_bytes: read(namespace, annotation::MAX_MEMORY, parse_bytes)?,
            duration: read(namespace, annotation::MAX_DURATION, duration::parse)?,
        })
    }

    /// The lease for a request that asks for `asked`, where `None` is without end.
    pub fn lease(&self, asked: Option<SignedDuration>) -> Result<Option<SignedDuration>, FieldError> {
        match asked.zip(self.duration).filter(|(asked, most)| asked > most) {
            Some((_, most)) => Err(FieldError::new(
                "spec.duration",
                format!(
                    "this namespace allows {} from acceptance, extensions included; ask for no more",
                    duration::format(most)
                ),
            )),
            None => Ok(asked.or(self.duration)),
        }
    }

    /// A request may keep what it has `held`, whatever the limits have become.
    pub fn check(&self, asked: Share, held: Share, of_others: Share) -> Result<(), FieldError> {
        // A server would get round a limit on CPUs or memory, since its size is not known before it is chosen.
        let is_for_vms_only = self.hosts.is_none() && self.cpus.or(self.memory_bytes).is_some();
        if is_for_vms_only && asked.servers > held.servers {
            return Err(FieldError::new(
                "spec",
                "asks for servers, but this namespace allows only VMs; ask for the type vm",
            ));
        }
        type Measure = (Option<u64>, fn(Share) -> u64, fn(u64) -> String, fn(u64) -> String);
        let measures: [Measure; 3] = [
            (self.hosts, |it| it.hosts, |it| count(it, "host"), |it| it.to_string()),
            (self.cpus, |it| it.of_vms.cpus.into(), |it| count(it, "CPU"), |it| it.to_string()),
            (self.memory_bytes, |it| it.of_vms.memory_bytes, |it| format_bytes(it) + " of memory", format_bytes),
        ];
        for (limit, measure, in_full, in_short) in measures {
            let [asked, held, others] = [asked, held, of_others].map(measure);
            let Some(most) = limit.filter(|most| asked > held && asked.saturating_add(others) > *most) else {
                continue;
            };
            let others =
                if others == 0 { String::new() } else { format!(", and its other requests have {}", in_short(others)) };
            let message = format!(
                "asks for {}, but this namespace allows {}{others}; ask for less",
                in_full(asked),
                in_short(most)
            );
            return Err(FieldError::new("spec", message));
        }
        Ok(())
    }
}

/// Whether requests in `from` may send kubeconfigs to the namespace.
pub fn accepts_kubeconfigs(namespace: &Namespace, from: &str) -> bool {
    let listed = keys::annotation_of(namespace, annotation::ACCEPT_KUBECONFIGS).unwrap_or_default();
    namespace.name_any() == from || listed.split(',').any(|name| name.trim() == from)
}
