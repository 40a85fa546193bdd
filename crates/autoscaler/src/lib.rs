//! Tells the management cluster which nodes a cluster needs.
//!
//! It runs inside each built cluster. `objects` keeps what matters of each watched object, `translate` makes the
//! planner's input of those, and `answer` makes the NodePlan's status of its plan. None of the three has a client.

mod answer;
mod controller;
mod history;
mod moves;
mod objects;
mod pace;
mod snapshot;
#[cfg(test)]
mod testing;
mod translate;
mod watch;

pub use controller::run;
use skerry_consolidate::UnixTime;

fn unix_time(time: jiff::Timestamp) -> UnixTime {
    time.as_second().clamp(0, UnixTime::MAX.into()) as UnixTime
}
