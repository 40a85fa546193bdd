//! Reads the files out of a package, whatever its format.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use super::pins::Format;

/// Calls `visit` with the path and content of each regular file. Nothing is written here, so a package cannot choose
/// where its files go.
pub(super) fn each_file(
    package: &Path,
    format: Format,
    visit: &mut dyn FnMut(&Path, &mut dyn Read) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(package)?);
    match format {
        Format::Bare(binary) => visit(Path::new(binary.file_name()), &mut file),
        Format::TarGz => walk(&mut flate2::bufread::MultiGzDecoder::new(file), visit),
        Format::TarBz2 => walk(&mut bzip2::bufread::MultiBzDecoder::new(file), visit),
        Format::Deb(_) => {
            let mut archive = ar::Archive::new(file);
            while let Some(member) = archive.next_entry().transpose()? {
                if member.header().identifier() == b"data.tar.xz" {
                    return walk(&mut lzma_rust2::XzReader::new(BufReader::new(member), true), visit);
                }
            }
            Err(io::Error::other("it holds no data.tar.xz"))
        }
        Format::Conda => {
            let mut zip = zip::ZipArchive::new(file)?;
            for index in 0..zip.len() {
                let member = zip.by_index(index)?;
                if member.name_raw().starts_with(b"pkg-") {
                    return walk(
                        &mut ruzstd::decoding::StreamingDecoder::new(member).map_err(io::Error::other)?,
                        visit,
                    );
                }
            }
            Err(io::Error::other("it holds no pkg-*.tar.zst"))
        }
    }
}

fn walk(tar: &mut dyn Read, visit: &mut dyn FnMut(&Path, &mut dyn Read) -> io::Result<()>) -> io::Result<()> {
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            let path = entry.path()?.into_owned();
            visit(path.strip_prefix(".").unwrap_or(&path), &mut entry)?;
        }
    }
    Ok(())
}
