//! The order in which etcd's members change: one at a time, and never so that quorum is at risk.

use std::net::Ipv4Addr;

/// A member, as etcd lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub id: u64,
    /// Empty until it has first started.
    pub name: String,
    pub address: Ipv4Addr,
    pub is_learner: bool,
}

/// A control-plane host.
#[derive(Clone, Debug)]
pub struct Seat {
    pub name: String,
    pub address: Ipv4Addr,
    pub is_leaving: bool,
    /// Whether it has its programs, and can be made a member now.
    pub is_prepared: bool,
    pub etcd: Etcd,
}

/// What a host says of its own etcd.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Etcd {
    /// The host does not answer.
    Unknown,
    NoData,
    /// It has data, but does not serve.
    Down,
    Healthy,
}

/// A seat is given by its index.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Remove {
        id: u64,
        seat: Option<usize>,
    },
    /// Tells the members where a host has moved to.
    Readdress {
        id: u64,
        seat: usize,
    },
    AddLearner(usize),
    Start(usize),
    Promote {
        id: u64,
        seat: usize,
    },
    /// Nothing more is safe, for this reason.
    Wait(String),
    Done,
}

pub fn next_step(members: &[Member], seats: &[Seat]) -> Step {
    let has_moved = |member: &Member, seat: &Seat| {
        seat.name == member.name && seat.address != member.address && matches!(seat.etcd, Etcd::Healthy | Etcd::Down)
    };
    let mut moved =
        members.iter().filter_map(|member| Some((member, seats.iter().position(|seat| has_moved(member, seat))?)));
    // Where two hosts have swapped addresses, one of them has to join anew.
    if let Some((member, seat)) =
        moved.find(|(_, seat)| members.iter().all(|other| other.address != seats[*seat].address))
    {
        return Step::Readdress { id: member.id, seat };
    }

    let seat_of = |member: &Member| seats.iter().position(|seat| seat.address == member.address);
    let etcd_of = |member: &Member| seat_of(member).map_or(Etcd::Unknown, |seat| seats[seat].etcd);
    let name_of = |member: &Member| seat_of(member).map_or(member.address.to_string(), |seat| seats[seat].name.clone());
    let voters = || members.iter().filter(|member| !member.is_learner);
    let down = Vec::from_iter(voters().filter(|member| etcd_of(member) != Etcd::Healthy).map(name_of)).join(", ");

    // One that has lost its data has forgotten its votes, and can come back only as a new member.
    let has_amnesia = |member: &Member| !member.name.is_empty() && etcd_of(member) == Etcd::NoData;
    let is_unwanted =
        |member: &&Member| has_amnesia(member) || seat_of(member).is_none_or(|seat| seats[seat].is_leaving);
    let mut unwanted = Vec::from_iter(members.iter().filter(is_unwanted));
    unwanted.sort_by_key(|member| etcd_of(member) == Etcd::Healthy);
    let can_go = |member: &Member| {
        let rest = || voters().filter(|other| other.id != member.id);
        2 * rest().filter(|other| etcd_of(other) == Etcd::Healthy).count() > rest().count()
    };
    if let Some(member) = unwanted.iter().find(|member| can_go(member)) {
        return Step::Remove { id: member.id, seat: seat_of(member) };
    }

    if let Some(learner) = members.iter().find(|member| member.is_learner) {
        return match seat_of(learner).filter(|seat| seats[*seat].is_prepared) {
            Some(seat) if learner.name.is_empty() => Step::Start(seat),
            Some(seat) => Step::Promote { id: learner.id, seat },
            None => Step::Wait(format!("{} has begun to join etcd, and does not answer", name_of(learner))),
        };
    }
    let is_outside = |seat: &Seat| members.iter().all(|member| member.address != seat.address);
    let newcomer = seats.iter().position(|seat| seat.is_prepared && !seat.is_leaving && is_outside(seat));
    match (newcomer, unwanted.first()) {
        (Some(seat), _) if down.is_empty() => Step::AddLearner(seat),
        (None, None) => Step::Done,
        (None, Some(last)) if down.is_empty() => Step::Wait(format!(
            "{} holds the only copy of the cluster's data until another host has joined",
            name_of(last)
        )),
        _ => Step::Wait(format!(
            "etcd's members cannot change while it is down on {down}; start that, or delete its Host"
        )),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Takes steps until none is left, checking after each that a majority of the voters is healthy.
    fn settle(mut seats: Vec<Seat>, voters: usize) -> (Vec<String>, Step) {
        let member = |index: usize, seat: &Seat| Member {
            id: index as u64,
            name: seat.name.clone(),
            address: seat.address,
            is_learner: false,
        };
        let mut members =
            Vec::from_iter(seats.iter().take(voters).enumerate().map(|(index, seat)| member(index, seat)));
        let has_quorum = |members: &[Member], seats: &[Seat]| {
            let voters = || members.iter().filter(|member| !member.is_learner);
            2 * voters().filter(|member| seats[member.id as usize].etcd == Etcd::Healthy).count() > voters().count()
        };
        let (had_quorum, mut taken) = (has_quorum(&members, &seats), Vec::new());
        loop {
            match next_step(&members, &seats) {
                Step::Remove { id, .. } => {
                    members.retain(|member| member.id != id);
                    taken.push(format!("-{id}"));
                }
                Step::AddLearner(seat) => {
                    members.push(Member { name: String::new(), is_learner: true, ..member(seat, &seats[seat]) });
                    seats[seat].etcd = Etcd::NoData;
                }
                Step::Start(seat) => {
                    (members.last_mut().unwrap().name, seats[seat].etcd) = ("started".into(), Etcd::Down)
                }
                Step::Promote { seat, .. } => {
                    (members.last_mut().unwrap().is_learner, seats[seat].etcd) = (false, Etcd::Healthy);
                    taken.push(format!("+{seat}"));
                }
                last => return (taken, last),
            }
            assert!(taken.len() < 20 && (has_quorum(&members, &seats) || !had_quorum), "{taken:?}");
        }
    }

    fn seats(states: &[(Etcd, bool)]) -> Vec<Seat> {
        let seat = |(index, &(etcd, is_leaving)): (usize, _)| Seat {
            name: index.to_string(),
            address: [192, 0, 2, index as u8].into(),
            is_leaving,
            is_prepared: etcd == Etcd::NoData,
            etcd,
        };
        states.iter().enumerate().map(seat).collect()
    }

    #[test]
    fn a_host_that_has_moved_keeps_its_data_and_its_vote() {
        let member = Member { id: 7, name: "0".into(), address: [198, 51, 100, 1].into(), is_learner: false };
        assert_eq!(next_step(&[member], &seats(&[(Etcd::Healthy, false)])), Step::Readdress { id: 7, seat: 0 });
    }

    #[test]
    fn the_old_goes_first_unless_it_is_the_last() {
        let [up, dead, new] = [Etcd::Healthy, Etcd::Unknown, Etcd::NoData].map(|etcd| (etcd, false));
        let leaving = |(etcd, _)| (etcd, true);
        for (states, voters, expected, is_done) in [
            (vec![up, new, new], 1, "+1 +2", true),
            (vec![up, leaving(dead), up, new], 3, "-1 +3", true),
            (vec![leaving(up), new], 1, "+1 -0", true),
            (vec![up, new, up], 3, "-1 +1", true),
            (vec![leaving(up), leaving(dead), up], 3, "-1 -0", true),
            (vec![leaving(up)], 1, "", false),
            (vec![up, dead, up, new], 3, "", false),
            (vec![leaving(up), dead, up], 3, "", false),
        ] {
            let (taken, last) = settle(seats(&states), voters);
            assert_eq!((taken.join(" ").as_str(), last == Step::Done), (expected, is_done), "{states:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_change_costs_quorum(
            old in prop::collection::vec((prop::sample::select(&[Etcd::Healthy, Etcd::Healthy, Etcd::Healthy, Etcd::Down, Etcd::Unknown, Etcd::NoData][..]), any::<bool>()), 1..6),
            newcomers in 0..3usize,
        ) {
            settle(seats(&[old.clone(), vec![(Etcd::NoData, false); newcomers]].concat()), old.len());
        }
    }
}
