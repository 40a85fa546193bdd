//! The embedded management cluster, with its hosts and clusters left to another operator.

use skerry_api::power::DEFAULT_NAMESPACE;
use skerry_operator::install;

use crate::harness::{TestHome, eventually};

pub fn start() -> TestHome {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CONTROLLERS", "volumes");
    let (kubeconfig, runtime) = (test.management().kubeconfig_path(), tokio::runtime::Runtime::new().unwrap());
    std::thread::scope(|scope| {
        // It waits for the CRDs, which such an operator does not install.
        scope.spawn(|| test.run(&["up"]));
        eventually("the API server is ready", || test.management().operator_pid().ok_or(()));
        runtime
            .block_on(async { install::apply(&skerry_simulation::client(&kubeconfig).await, DEFAULT_NAMESPACE).await })
            .unwrap();
    });
    test
}
