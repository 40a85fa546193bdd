//! Keeps a login open for a moment after its use. Setting up a machine takes several in a row, and each costs a key
//! exchange and a PAM session: seconds, on a small board or over a long link.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::time::{Instant, sleep_until};

use super::Route;

/// Routine checks of a large fleet would otherwise hold a connection to each host.
const MAX_KEPT: usize = 64;

/// The connections that nobody is using. Each has one user at a time, since sshd limits the commands on one.
pub(super) struct Idle<T>(Arc<Mutex<Vec<Kept<T>>>>);

struct Kept<T> {
    route: Arc<Route>,
    connection: T,
}

impl<T: Send + 'static> Idle<T> {
    /// Only one that was made with the same addresses, login and keys.
    pub fn take(&self, route: &Route) -> Option<T> {
        let mut all = self.lock();
        let at = all.iter().position(|kept| *kept.route == *route)?;
        Some(all.swap_remove(at).connection)
    }

    pub fn keep(&self, route: Route, connection: T, until: Instant) {
        let (mut all, route, idle) = (self.lock(), Arc::new(route), self.clone());
        let is_kept = all.len() < MAX_KEPT && Instant::now() < until;
        let Some(runtime) = tokio::runtime::Handle::try_current().ok().filter(|_| is_kept) else { return };
        all.push(Kept { route: route.clone(), connection });
        runtime.spawn(async move {
            sleep_until(until).await;
            idle.lock().retain(|kept| !Arc::ptr_eq(&kept.route, &route));
        });
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Kept<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Idle<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Idle<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::Endpoint;

    fn route(host_key: &str, private_key: &str) -> Route {
        let host = Endpoint { address: "a".into(), port: 22, user: "root".into(), host_key: Some(host_key.into()) };
        Route { host, bastion: None, dial_out: None, private_key: private_key.into() }
    }

    #[tokio::test]
    async fn a_connection_goes_to_one_user_with_the_same_keys_and_only_for_a_moment() {
        let idle = Idle::default();
        idle.keep(route("h", "p"), 1, Instant::now() + std::time::Duration::from_secs(3600));
        let taken = [route("h", "other"), route("other", "p"), route("h", "p"), route("h", "p")];
        assert_eq!(taken.map(|route| idle.take(&route)), [None, None, Some(1), None]);

        idle.keep(route("h", "p"), 2, Instant::now());
        assert_eq!(idle.take(&route("h", "p")), None);
    }
}
