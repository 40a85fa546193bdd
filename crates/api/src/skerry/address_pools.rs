//! The addresses that `LoadBalancer` Services may take.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use ipnet::Ipv4Net;

use crate::field::FieldErrors;

const MAX_ENTRIES: usize = 256;
/// "This network", loopback, link-local, and multicast with all above it: no host can answer on these.
const RESERVED: [Span; 4] = [
    Ipv4Addr::new(0, 0, 0, 0)..=Ipv4Addr::new(0, 255, 255, 255),
    Ipv4Addr::new(127, 0, 0, 0)..=Ipv4Addr::new(127, 255, 255, 255),
    Ipv4Addr::new(169, 254, 0, 0)..=Ipv4Addr::new(169, 254, 255, 255),
    Ipv4Addr::new(224, 0, 0, 0)..=Ipv4Addr::BROADCAST,
];

type Span = RangeInclusive<Ipv4Addr>;

/// Spans of addresses that are apart from each other, in the order written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddressPools(Vec<Span>);

impl AddressPools {
    /// Reads CIDRs, `a-b` ranges and single addresses, and keeps those that are sound. A CIDR stands for its whole
    /// block, first and last address included, whatever its host bits.
    pub fn parse(entries: &[String], path: &str, errors: &mut FieldErrors) -> Self {
        let mut pools = Self::default();
        if entries.len() > MAX_ENTRIES {
            errors.push(path, format!("has {} entries, and {MAX_ENTRIES} is the most; use ranges", entries.len()));
            return pools;
        }
        for (index, entry) in entries.iter().enumerate() {
            let span = parse_span(entry).and_then(|span| match pools.first_in(&span) {
                Some(address) => Err(format!("{address} is also in an earlier entry; list each address once")),
                None => Ok(span),
            });
            pools.0.extend(errors.check(format!("{path}[{index}]"), span));
        }
        pools
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, address: Ipv4Addr) -> bool {
        self.0.iter().any(|span| span.contains(&address))
    }

    pub fn spans(&self) -> &[Span] {
        &self.0
    }

    /// Every address once, in the order written.
    pub fn addresses(&self) -> impl Iterator<Item = Ipv4Addr> {
        self.0.iter().cloned().flatten()
    }

    /// The lowest address that both hold.
    pub fn overlap(&self, other: &Self) -> Option<Ipv4Addr> {
        other.0.iter().filter_map(|span| self.first_in(span)).min()
    }

    pub fn overlaps_network(&self, network: Ipv4Net) -> bool {
        self.first_in(&block(network)).is_some()
    }

    /// Whether `network` holds every address.
    pub fn is_within(&self, network: Ipv4Net) -> bool {
        self.0.iter().all(|span| network.contains(span.start()) && network.contains(span.end()))
    }

    fn first_in(&self, span: &Span) -> Option<Ipv4Addr> {
        self.0.iter().filter_map(|own| first_shared(own, span)).min()
    }
}

fn block(network: Ipv4Net) -> Span {
    network.network()..=network.broadcast()
}

fn first_shared(a: &Span, b: &Span) -> Option<Ipv4Addr> {
    let first = *a.start().max(b.start());
    (first <= *a.end().min(b.end())).then_some(first)
}

fn parse_span(text: &str) -> Result<Span, String> {
    let address = |text: &str| text.trim().parse::<Ipv4Addr>().ok();
    let span = match text.split_once('-') {
        Some((first, last)) => address(first).zip(address(last)).map(|(first, last)| first..=last),
        None => address(text).map(|only| only..=only).or_else(|| text.trim().parse().ok().map(block)),
    };
    let span = span.ok_or_else(|| format!("{text:?} is not like 192.0.2.8/29, 192.0.2.8-192.0.2.15 or 192.0.2.8"))?;
    if span.is_empty() {
        return Err(format!("{text} runs backwards; write {}-{}", span.end(), span.start()));
    }
    match RESERVED.iter().find_map(|reserved| first_shared(reserved, &span)) {
        Some(address) => Err(format!("{address} is reserved for other uses; choose addresses on the hosts' network")),
        None => Ok(span),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(entries: &[impl ToString]) -> (AddressPools, String) {
        let mut errors = FieldErrors::default();
        let pools = AddressPools::parse(&Vec::from_iter(entries.iter().map(ToString::to_string)), "pools", &mut errors);
        (pools, errors.to_string())
    }

    #[test]
    fn each_fault_is_named_by_its_entry() {
        for (entry, expected) in [
            ("999.1.1.1", "pools[1]: \"999.1.1.1\" is not like"),
            ("", "pools[1]: \"\" is not like"),
            ("10.0.0.1/33", "pools[1]: \"10.0.0.1/33\" is not like"),
            ("10.0.0.1-9", "pools[1]: \"10.0.0.1-9\" is not like"),
            ("fd00::1", "pools[1]: \"fd00::1\" is not like"),
            ("10.0.0.9-10.0.0.1", "pools[1]: 10.0.0.9-10.0.0.1 runs backwards; write 10.0.0.1-10.0.0.9"),
            ("126.0.0.0-128.0.0.0", "pools[1]: 127.0.0.0 is reserved"),
            ("10.0.0.0/0", "pools[1]: 0.0.0.0 is reserved"),
            ("192.0.2.0/24", "pools[1]: 192.0.2.7 is also in an earlier entry"),
        ] {
            let (pools, error) = parse(&["192.0.2.7", entry]);
            assert!(error.starts_with(expected), "{error}");
            assert_eq!(pools.addresses().count(), 1);
        }
        assert!(parse(&["10.0.0.1"; 257]).1.starts_with("pools: has 257 entries"));
    }

    /// Addresses lie around a carry through three octets.
    fn address() -> impl Strategy<Value = u32> {
        0x0aff_ff80..0x0b00_0080_u32
    }

    /// An entry in one of the three forms, with the addresses that it means.
    fn entry() -> impl Strategy<Value = (String, Vec<u32>)> {
        let text = Ipv4Addr::from_bits;
        prop_oneof![
            address().prop_map(move |a| (text(a).to_string(), vec![a])),
            (address(), 0..40_u32)
                .prop_map(move |(a, more)| (format!("{} - {}", text(a), text(a + more)), (a..=a + more).collect())),
            (address(), 0..7_u32).prop_map(move |(a, bits)| {
                let block = (a - 64..a + 64).filter(|other| other >> bits == a >> bits);
                (format!("{}/{}", text(a), 32 - bits), block.collect())
            }),
        ]
    }

    /// Pools, and the plain set that they should stand for.
    fn pools() -> impl Strategy<Value = (AddressPools, BTreeSet<Ipv4Addr>)> {
        prop::collection::vec(entry(), 0..4).prop_map(|entries| {
            let mut set = BTreeSet::new();
            for (_, addresses) in &entries {
                let addresses: BTreeSet<_> = addresses.iter().copied().map(Ipv4Addr::from_bits).collect();
                if set.is_disjoint(&addresses) {
                    set.extend(addresses);
                }
            }
            (parse(&Vec::from_iter(entries.into_iter().map(|(text, _)| text))).0, set)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..Default::default() })]

        #[test]
        fn pools_behave_as_the_set_of_their_addresses(
            (pools, set) in pools(), (other, other_set) in pools(), probe in address(), prefix in 6..=32_u8,
        ) {
            let mut listed: Vec<_> = pools.addresses().collect();
            listed.sort();
            prop_assert!(listed.iter().eq(&set));
            prop_assert_eq!(pools.is_empty(), set.is_empty());
            prop_assert_eq!(pools.overlap(&other), set.intersection(&other_set).next().copied());

            let probe = Ipv4Addr::from_bits(probe);
            let network = Ipv4Net::new(probe, prefix).unwrap();
            prop_assert_eq!(pools.contains(probe), set.contains(&probe));
            prop_assert_eq!(pools.overlaps_network(network), set.iter().any(|address| network.contains(address)));
            prop_assert_eq!(pools.is_within(network), set.iter().all(|address| network.contains(address)));
        }
    }

    skerry_testing::fuzz!(
        entries,
        2000,
        ["192.0.2.8/29,192.0.2.16-192.0.2.31,192.0.2.40", "10.0.0.0/8"],
        |text: &str| {
            let entries = Vec::from_iter(text.split(','));
            let (pools, errors) = parse(&entries);
            assert_eq!(errors.is_empty(), pools.0.len() == entries.len());
            for (index, span) in pools.0.iter().enumerate() {
                assert!(!span.is_empty() && !span.start().is_loopback() && !span.end().is_multicast());
                assert!(pools.0[..index].iter().all(|other| other.end() < span.start() || span.end() < other.start()));
            }
            let written = Vec::from_iter(pools.0.iter().map(|span| format!("{}-{}", span.start(), span.end())));
            assert_eq!(parse(&written).0, pools);
        }
    );
}
