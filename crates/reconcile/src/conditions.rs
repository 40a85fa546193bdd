//! Turns a verdict into kstatus conditions.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use skerry_api::condition::{self, Condition, ConditionStatus, FIELDS_IGNORED, READY, RECONCILING, STALLED};
use skerry_api::field::{self, IgnoredField};
use skerry_api::wording::shorten;

use crate::{State, Verdict};

/// Far below the API server's limit, and still more than anyone reads.
const MAX_MESSAGE: usize = 4096;

/// Ready is always there. The others are there only while they hold.
pub fn conditions(
    previous: &[Condition],
    verdict: &Verdict,
    ignored: &[IgnoredField],
    generation: Option<i64>,
    now: Timestamp,
) -> Vec<Condition> {
    let condition = builder(previous, generation, now);
    let Verdict { state, reason, message } = verdict;
    let mut conditions = vec![condition(READY, *state == State::Ready, reason, message)];
    match state {
        State::Ready => {}
        State::Progressing | State::Failing => conditions.push(condition(RECONCILING, true, reason, message)),
        State::Stalled => conditions.push(condition(STALLED, true, reason, message)),
    }
    if !ignored.is_empty() {
        conditions.push(condition(FIELDS_IGNORED, true, "NotInEffect", &field::join(ignored)));
    }
    conditions
}

/// A part's condition holds while there is nothing to say of it.
pub(crate) fn of_parts(
    previous: &[Condition],
    parts: &[(&str, Verdict)],
    generation: Option<i64>,
    now: Timestamp,
) -> Vec<Condition> {
    let condition = builder(previous, generation, now);
    parts.iter().map(|(type_, part)| condition(type_, part.reason == READY, &part.reason, &part.message)).collect()
}

/// Makes a condition from its type, whether it holds, its reason and its message.
fn builder(
    previous: &[Condition],
    generation: Option<i64>,
    now: Timestamp,
) -> impl Fn(&str, bool, &str, &str) -> Condition {
    move |type_, holds, reason, message| {
        let unchanged = condition::find(previous, type_).filter(|previous| previous.holds() == holds);
        Condition {
            type_: type_.into(),
            status: if holds { ConditionStatus::True } else { ConditionStatus::False },
            reason: reason.into(),
            message: shorten(message, MAX_MESSAGE),
            observed_generation: generation,
            last_transition_time: unchanged.map_or(Time(now), |previous| previous.last_transition_time.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use skerry_api::condition::{Phase, Standing};

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn each_state_reads_back_as_its_phase() {
        for (verdict, phase) in [
            (Verdict::ready("up"), Phase::Ready),
            (Verdict::progressing("Installing", "a"), Phase::Reconciling),
            (Verdict::failing("Unreachable", "a"), Phase::Reconciling),
            (Verdict::stalled("InvalidSpec", "a"), Phase::Stalled),
        ] {
            let conditions = conditions(&[], &verdict, &[], Some(3), at(0));
            assert_eq!(Standing::of(&conditions, Some(3)).phase, phase);
            assert_eq!(Standing::of(&conditions, Some(4)).phase, Phase::Pending);
        }
    }

    #[test]
    fn the_same_verdict_later_changes_nothing() {
        let (verdict, ignored) = (Verdict::ready("up"), [IgnoredField::new("spec.VPC", "needs Google Cloud")]);
        let first = conditions(&[], &verdict, &ignored, Some(1), at(0));
        assert_eq!(first[1].message, "spec.VPC: needs Google Cloud");
        assert_eq!(conditions(&first, &verdict, &ignored, Some(1), at(60)), first);
    }

    #[test]
    fn the_transition_time_moves_only_with_the_status() {
        let installing = conditions(&[], &Verdict::progressing("Installing", ""), &[], None, at(0));
        let joining = conditions(&installing, &Verdict::progressing("Joining", ""), &[], None, at(5));
        let ready = conditions(&joining, &Verdict::ready(""), &[], None, at(9));
        assert_eq!((joining[0].last_transition_time.0, ready[0].last_transition_time.0), (at(0), at(9)));
        assert_eq!(ready.len(), 1);
    }
}
