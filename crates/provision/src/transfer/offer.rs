//! Has a host serve its cache for a short while. Nothing listens there at other times.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use crate::step::{self, Error, Machine, Step};

pub(super) const CACHE_PORT: u16 = 9784;
const OPEN_FOR: Duration = Duration::from_secs(60);
/// A host that is slower than this, from the login on, is not worth waiting for.
const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(super) struct Offer {
    pub address: Ipv4Addr,
    pub token: String,
    made: Instant,
}

/// One host's latest, so that those who get files from it need only one login there between them.
#[derive(Clone, Default)]
pub(super) struct SharedOffer(Arc<Mutex<Option<Offer>>>);

impl SharedOffer {
    pub async fn get(&self, login: impl Future<Output = Result<(Machine, Ipv4Addr), String>>) -> Result<Offer, String> {
        let get = async {
            let mut latest = self.0.lock().await;
            if let Some(offer) = latest.as_ref().filter(|offer| offer.made.elapsed() < OPEN_FOR / 2) {
                return Ok(offer.clone());
            }
            let (machine, address) = login.await?;
            Ok(latest.insert(make(&machine, address).await.map_err(|error| error.to_string())?).clone())
        };
        tokio::time::timeout(DEADLINE, get).await.map_err(|_| "it did not answer".to_owned())?
    }
}

async fn make(machine: &Machine, address: Ipv4Addr) -> Result<Offer, Error> {
    let made = Instant::now();
    let step = Step::new("serve its cache", include_str!("../../scripts/transfer/offer.sh"))
        .set("address", address)
        .set("port", CACHE_PORT)
        .set("seconds", OPEN_FOR.as_secs())
        .set("sender", include_str!("../../scripts/transfer/send.sh"));
    let report = machine.run(step.deadline(DEADLINE)).await?;
    let token = step::pairs(&report).find(|(key, _)| *key == "token").map_or("", |(_, token)| token);
    Ok(Offer { address, token: token.into(), made })
}
