//! The planner, its history and its backtest, through the crate's public interface.

mod backtest;
mod constraints;
mod emptying;
mod fixture;
mod forecast;
mod history;
mod outgrown;
mod properties;
mod waking;
