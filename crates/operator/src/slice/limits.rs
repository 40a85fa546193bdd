//! What a namespace's annotations allow its requests.

use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use skerry_api::duration;
use skerry_api::field::FieldError;
use skerry_api::keys::{self, annotation};
use skerry_api::wording::count;

#[derive(Debug, Default)]
pub struct Limits {
    hosts: Option<u64>,
    duration: Option<SignedDuration>,
}

impl Limits {
    /// A limit that cannot be read allows nothing.
    pub fn of(namespace: Option<&Namespace>) -> Result<Self, FieldError> {
        let Some(namespace) = namespace else { return Ok(Self::default()) };
        let unreadable = |key: &str, why: String| {
            let message = format!("its annotation {key}: {why}; ask an administrator to fix it");
            FieldError::new("metadata.namespace", message)
        };
        let hosts = keys::annotation_of(namespace, annotation::MAX_HOSTS).map(|text| {
            text.trim().parse().map_err(|_| unreadable(annotation::MAX_HOSTS, format!("{text:?} is not a count")))
        });
        let duration = keys::annotation_of(namespace, annotation::MAX_DURATION)
            .map(|text| duration::parse(text).map_err(|why| unreadable(annotation::MAX_DURATION, why)));
        Ok(Self { hosts: hosts.transpose()?, duration: duration.transpose()? })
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

    /// A request that has `held` hosts already may keep that many, whatever the limit has become.
    pub fn check_hosts(&self, asked: u64, held: u64, of_others: u64) -> Result<(), FieldError> {
        let Some(most) = self.hosts.filter(|most| asked > held && asked + of_others > *most) else { return Ok(()) };
        let others = if of_others == 0 { String::new() } else { format!(", and its other requests have {of_others}") };
        let asked = count(asked, "host");
        Err(FieldError::new(
            "spec",
            format!("asks for {asked}, but this namespace allows {most}{others}; ask for fewer"),
        ))
    }
}

/// Whether requests in `from` may send kubeconfigs to the namespace.
pub fn accepts_kubeconfigs(namespace: &Namespace, from: &str) -> bool {
    let listed = keys::annotation_of(namespace, annotation::ACCEPT_KUBECONFIGS).unwrap_or_default();
    namespace.name_any() == from || listed.split(',').any(|name| name.trim() == from)
}
