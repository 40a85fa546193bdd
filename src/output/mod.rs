//! What commands print: tables for people, JSON for programs.

pub mod backtest;
mod delivered;
pub mod log;
pub mod overview;
pub mod plan;
pub mod power;
pub mod progress;
pub mod recommend;
#[cfg(test)]
mod served;
pub mod sleep;

use std::io::Write;

use comfy_table::{Table, presets};

/// The value of `-o`.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
}

/// A borderless table in the manner of `kubectl get`, without a final newline.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt()
}

/// Writes a line to stdout. A reader that has gone away, as `head` does, is no error.
pub fn print(text: impl std::fmt::Display) -> std::io::Result<()> {
    match writeln!(std::io::stdout().lock(), "{text}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(print(serde_json::to_string_pretty(value)?)?)
}

/// Text from elsewhere, made safe for a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
