//! kubectl, with a kubeconfig other than the embedded management cluster's own.

use std::path::Path;
use std::process::Command;

use super::{TestHome, output, succeeded};

#[derive(Clone)]
pub struct Kubectl {
    /// A path from [`TestHome::file`].
    pub kubeconfig: String,
}

impl Kubectl {
    /// It keeps its cache beside the kubeconfig.
    pub fn command(&self) -> Command {
        let mut command = Command::new(TestHome::cached_binary("kubectl"));
        command.env("HOME", Path::new(&self.kubeconfig).parent().unwrap()).arg("--kubeconfig").arg(&self.kubeconfig);
        command
    }

    /// Gives its stdout if it succeeds, or else its stderr.
    #[track_caller]
    pub fn try_run(&self, arguments: &[&str]) -> Result<String, String> {
        output(self.command().args(arguments))
    }

    /// The same, for arguments that hold no spaces.
    #[track_caller]
    pub fn try_line(&self, line: &str) -> Result<String, String> {
        output(self.command().args(line.split(' ')))
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        succeeded(self.try_run(arguments))
    }

    /// One of its cluster's objects, as [`TestHome::get`] and [`TestHome::wait_for`] take it.
    pub fn object(&self, name: &str) -> String {
        format!("{name} --kubeconfig {}", self.kubeconfig)
    }

    /// Whether a service account, `NAMESPACE:NAME`, may make a request. The test fails if the server gives no answer.
    #[track_caller]
    pub fn may(&self, account: &str, request: &str) -> bool {
        let user = format!("--as=system:serviceaccount:{account}");
        let answer = self.command().args(["auth", "can-i"]).arg(user).args(request.split(' ')).output().unwrap();
        let is_allowed = answer.stdout.starts_with(b"yes");
        assert!(is_allowed || answer.stdout.starts_with(b"no"), "{answer:?}");
        is_allowed
    }
}
