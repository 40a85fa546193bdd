//! Tells from its first bytes whether a file is a disk that a VM can safely boot. The layout is that of QEMU's
//! `docs/interop/qcow2`.

use skerry_api::skerry::ImageFormat;

/// A sector, which holds all that is read.
pub const LENGTH: usize = 512;
const BOOT_SIGNATURE: [u8; 2] = [0x55, 0xaa];
/// Among the incompatible features.
const CORRUPT: u64 = 1 << 1;
const EXTERNAL_DATA: u64 = 1 << 2;
const OTHERS: [(&[u8], &str); 8] = [
    (b"\xfd7zXZ", "is compressed with xz; unpack it first"),
    (b"\x1f\x8b", "is compressed with gzip; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it first"),
    (b"BZh", "is compressed with bzip2; unpack it first"),
    (b"PK\x03\x04", "is a zip archive; unpack it first"),
    (b"KDMV", "is a VMDK disk; convert it with `qemu-img convert -O qcow2`"),
    (b"vhdxfile", "is a VHDX disk; convert it with `qemu-img convert -O qcow2`"),
    (b"<", "is a web page or a VDI disk; give the address of a qcow2 or raw file"),
];

/// The format, and the size of the disk.
pub fn read(start: &[u8], file_bytes: u64) -> Result<(ImageFormat, u64), &'static str> {
    if let Some((_, what)) = OTHERS.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(what);
    }
    let start = start.get(..LENGTH).ok_or("is too short to be a disk")?;
    let number =
        |at: usize, bytes: usize| start[at..at + bytes].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
    if !start.starts_with(b"QFI\xfb") {
        let is_disk = start.ends_with(&BOOT_SIGNATURE);
        return is_disk
            .then_some((ImageFormat::Raw, file_bytes))
            .ok_or("is neither qcow2 nor a raw disk with partitions");
    }
    let features = if number(4, 4) >= 3 { number(72, 8) } else { 0 };
    // QEMU would open the file that it names, and show that to the guest.
    if number(8, 8) != 0 || features & EXTERNAL_DATA != 0 {
        Err("refers to another file; make it whole with `qemu-img convert -O qcow2`")
    } else if number(32, 4) != 0 {
        Err("is encrypted")
    } else if features & CORRUPT != 0 || number(40, 8).max(number(48, 8)) >= file_bytes || number(24, 8) >> 50 != 0 {
        Err("is damaged or cut short; get it again")
    } else {
        Ok((ImageFormat::Qcow2, number(24, 8)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn qcow2(changes: &[(usize, u8)]) -> Vec<u8> {
        let mut start = [b"QFI\xfb".as_slice(), &[0; LENGTH]].concat();
        // Version 3, a disk of 2 GiB, and its tables at 192 and 64 KiB.
        [(7, 3), (28, 0x80), (45, 3), (53, 1)].iter().chain(changes).for_each(|(at, byte)| start[*at] = *byte);
        start
    }

    #[test]
    fn only_a_disk_that_is_whole_in_itself_is_taken() {
        let raw = [[0; 510].as_slice(), &BOOT_SIGNATURE].concat();
        assert_eq!(read(&qcow2(&[]), 1 << 20), Ok((ImageFormat::Qcow2, 2 << 30)));
        assert_eq!(read(&raw, 1 << 20), Ok((ImageFormat::Raw, 1 << 20)));
        for (start, expected) in [
            (qcow2(&[(15, 200)]), "another file"),
            (qcow2(&[(79, 4)]), "another file"),
            (qcow2(&[(35, 2)]), "encrypted"),
            (qcow2(&[(44, 1)]), "cut short"),
            (vec![0; LENGTH], "neither"),
            (vec![], "too short"),
            (b"\xfd7zXZ\0".to_vec(), "xz"),
            (b"<!DOCTYPE html>".to_vec(), "web page"),
        ] {
            assert!(read(&start, 1 << 20).unwrap_err().contains(expected), "{expected}");
        }
    }
}
