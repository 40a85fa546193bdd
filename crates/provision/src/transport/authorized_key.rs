//! Skerry's line in a login's `authorized_keys`. The scripts run as that login and in plain `sh`, since a bastion gives
//! Skerry no privileges.

use std::io::Cursor;
use std::time::Duration;

use russh::keys::{PublicKey, decode_secret_key};

use super::Shell;
use crate::step::{self, Error};

const DEADLINE: Duration = Duration::from_secs(30);

/// A public key in OpenSSH's one-line form, without a comment.
pub struct AuthorizedKey(String);

#[derive(Debug, PartialEq)]
pub enum Revocation {
    /// The line is gone, or was never there.
    Done,
    /// The machine carries a claim, so the line stays.
    StillClaimed,
}

impl std::fmt::Display for AuthorizedKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl AuthorizedKey {
    pub fn of(private_key: &str) -> Result<Self, super::Error> {
        let unreadable = |cause: String| super::Error::BadPrivateKey(cause);
        let private = decode_secret_key(private_key, None).map_err(|error| unreadable(error.to_string()))?;
        without_comment(private.public_key().clone())
            .map(Self)
            .ok_or_else(|| unreadable("it has no public half".into()))
    }

    /// Adds the line, unless the key is there already. Returns the server's own public key, if that can be read.
    pub async fn install(&self, shell: &dyn Shell) -> Result<Option<String>, Error> {
        let printed = self.run(shell, "install Skerry's key", include_str!("../../scripts/authorize.sh")).await?;
        Ok(printed.lines().find_map(|line| without_comment(PublicKey::from_openssh(line).ok()?)))
    }

    /// Undoes [`install`](Self::install), and no more: where someone else has authorised this key, it stays.
    pub async fn revoke(&self, shell: &dyn Shell) -> Result<Revocation, Error> {
        let printed = self.run(shell, "remove Skerry's key", include_str!("../../scripts/revoke.sh")).await?;
        let is_claimed = step::pairs(&printed).any(|pair| pair == ("key", "claimed"));
        Ok(if is_claimed { Revocation::StillClaimed } else { Revocation::Done })
    }

    async fn run(&self, shell: &dyn Shell, task: &str, script: &str) -> Result<String, Error> {
        // The command is one plain line, which suits any login shell. The script and then the key follow as its input.
        let command = format!(r#"sh -c 'eval "$(dd bs=1 count={} 2>/dev/null)"'"#, script.len());
        let input = Box::pin(Cursor::new(format!("{script}{}\n", self.0)));
        let late = |_| Error::TimedOut { step: task.into(), deadline: DEADLINE, output: "none".into() };
        let output = tokio::time::timeout(DEADLINE, shell.exec(&command, input)).await.map_err(late)?;
        let output = output.map_err(|source| Error::Ssh { step: task.into(), source })?;
        if output.status != Some(0) {
            return Err(Error::Failed {
                step: task.into(),
                output: step::tail(&String::from_utf8_lossy(&output.stderr)),
            });
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}

fn without_comment(mut key: PublicKey) -> Option<String> {
    key.set_comment("");
    key.to_openssh().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::transport::Process;

    #[tokio::test]
    async fn only_the_line_that_was_installed_is_revoked() {
        let key =
            AuthorizedKey::of(str::from_utf8(&skerry_testing::fixture("home-v1/ssh/id_ed25519")).unwrap()).unwrap();
        let own = &key.0;
        for (before, is_added) in [
            (String::new(), true),
            ("# mine\nssh-ed25519 AAAA skerry\n".into(), true),
            (format!("{own}\n"), false),
            (format!("from=\"192.0.2.1\" {own} skerry\n{own} ada@lab\n"), false),
        ] {
            let home = tempfile::tempdir().unwrap();
            let (file, link) = (home.path().join("keys"), home.path().join(".ssh/authorized_keys"));
            fs::write(&file, &before).unwrap();
            fs::create_dir(home.path().join(".ssh")).unwrap();
            std::os::unix::fs::symlink(&file, &link).unwrap();
            let shell = Process::new("env", [format!("HOME={}", home.path().display()), "sh".into(), "-c".into()]);
            let state =
                || (fs::read_to_string(&file).unwrap(), fs::metadata(&file).unwrap().permissions(), link.is_symlink());
            let original = state();

            key.install(&shell).await.unwrap();
            assert_eq!(state() != original, is_added, "{before}");
            for _ in 0..2 {
                assert_eq!(key.revoke(&shell).await.unwrap(), Revocation::Done);
                assert_eq!(state(), original);
            }
        }
    }
}
