//! A whole `skerry power apply`, start-up included, beside a loop that only reads the same files.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use skerry_power::Machine;
use skerry_power::sysfs::{Directory, Sysfs};

use crate::harness::{EDGE, TestHome};
use crate::spread;

const RUNS: usize = 21;

/// Notes which files a reconcile reads.
struct Recorder(Directory, RefCell<Vec<PathBuf>>);

impl Sysfs for Recorder {
    fn read(&self, path: &str) -> io::Result<String> {
        self.0.read(path).inspect(|_| self.1.borrow_mut().push(self.0.root().join(path)))
    }

    fn write(&self, path: &str, value: &str) -> io::Result<()> {
        self.0.write(path, value)
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        self.0.list(path)
    }

    fn settle(&self) {}

    fn is_simulated(&self) -> bool {
        true
    }
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

/// The ratio of the medians, for a reconcile over a machine that is already tuned.
pub fn measure(test: &TestHome, sys: &Path) -> f64 {
    let recorder = Recorder(Directory::new(sys), RefCell::default());
    Machine::read(&recorder).unwrap();
    let files = recorder.1.into_inner();
    let read = || {
        let mut page = [0; 4096];
        files.iter().for_each(|file| assert!(File::open(file).unwrap().read(&mut page).unwrap() > 0));
    };
    let power = |action| drop(test.run(&["power", action, "-f", EDGE, "--sysfs-root", sys.to_str().unwrap()]));

    let first = milliseconds(|| power("apply"));
    let (reconciles, reads) = (0..RUNS).map(|_| (milliseconds(|| power("apply")), milliseconds(read))).unzip();
    power("restore");
    let ([_, reconcile, _], [_, read, _]) = (spread(reconciles), spread(reads));
    println!("Reading {} files: {read:.1} ms, the median of {RUNS}", files.len());
    println!("A reconcile over them: {reconcile:.1} ms, {:.2} times that", reconcile / read);
    println!("The first, which writes to every CPU: {first:.1} ms");
    reconcile / read
}
