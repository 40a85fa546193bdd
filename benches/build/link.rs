//! What ten hosts of one site cost on the operator's link: for their first cluster, and for the next.

use crate::harness::Link;
use crate::{fleet, rig};

const HOSTS: usize = 10;
pub const SLOW: &str = "50mbit";

pub struct Build {
    /// To the hosts, and from them.
    pub bytes: [u64; 2],
    /// From the request to Ready.
    pub seconds: f64,
}

pub struct Site {
    pub first: Build,
    pub second: Build,
    /// The control-plane host's binaries and images, each compressed by `gzip` with its defaults.
    pub copy: u64,
}

pub fn build_twice() -> Site {
    let test = rig::boot(&[""; 0]);
    let management = rig::up(&test);
    let names = fleet::register(&test, HOSTS);
    test.kubectl(&["label", "hosts", "--all", "skerry.dev/site=edge"]);
    let link = Link::to(&test, &names[0]);
    rig::limit(&link, SLOW);
    let build = |name| {
        let clock = rig::start_clock();
        let bytes = link.bytes_of(|| {
            test.apply(&rig::cluster(name, HOSTS - 1));
            rig::wait_until_ready(&management, name);
        });
        Build { bytes, seconds: clock.elapsed().as_secs_f64() }
    };
    let first = build("first");
    rig::delete(&test, "first");
    let copy = test.on_host(&names[0], "for file in /var/cache/skerry-binaries/*; do gzip -c $file; done | wc -c");
    Site { first, second: build("second"), copy: copy.parse().unwrap() }
}
