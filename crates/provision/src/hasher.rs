//! A writer that keeps only the digest and the size of what it is given.

use std::io::{self, Write};

use sha2::{Digest, Sha256};

#[derive(Default)]
pub struct Hasher {
    digest: Sha256,
    size: u64,
}

impl Hasher {
    pub fn sha256(&self) -> String {
        skerry_api::names::hex(&self.digest.clone().finalize())
    }

    pub fn size(&self) -> u64 {
        self.size
    }
}

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.digest.update(bytes);
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
