//! A shell reached through a local program, such as the user's own `ssh`.

use std::ffi::OsString;
use std::process::Stdio;

use async_trait::async_trait;
use tokio::process::Command;

use super::{Error, Input, Output, Shell};

/// Runs each command as the last argument of a program.
pub struct Process {
    program: OsString,
    arguments: Vec<OsString>,
}

impl Process {
    pub fn new(program: impl Into<OsString>, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { program: program.into(), arguments: arguments.into_iter().map(Into::into).collect() }
    }
}

#[async_trait]
impl Shell for Process {
    async fn exec(&self, command: &str, mut input: Input) -> Result<Output, Error> {
        let lost = |error: std::io::Error| Error::Lost(format!("{}: {error}", self.program.display()));
        let mut process = Command::new(&self.program);
        process.args(&self.arguments).arg(command).kill_on_drop(true);
        let mut child =
            process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(lost)?;
        let stdin = child.stdin.take();
        let send = async move {
            if let Some(mut stdin) = stdin {
                // A command may end without reading its input.
                let _ = tokio::io::copy_buf(&mut input, &mut stdin).await;
            }
        };
        let ((), output) = tokio::join!(send, child.wait_with_output());
        let std::process::Output { status, stdout, stderr } = output.map_err(lost)?;
        Ok(Output { status: status.code().map(i32::cast_unsigned), stdout, stderr })
    }
}
