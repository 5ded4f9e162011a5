//! Reading files in a folder that may be hostile.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use sha1::Sha1;
use sha2::Sha256;

use super::Stop;
use super::walk::{Kind, Stamp};

/// The start of the name git gives a file's content, so that its index can vouch for files we never read.
pub type Digest = [u8; 20];

/// How a repository names content.
#[derive(Clone, Copy, Default)]
pub enum Hash {
    #[default]
    Sha1,
    Sha256,
}

/// Opens only a regular file: a FIFO or a device would block for ever.
fn open(path: &Path) -> Option<File> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(path).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}

/// The first `most` bytes of a regular file.
pub fn read(path: &Path, most: u64) -> Option<Vec<u8>> {
    let file = open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata().ok()?.len().min(most) as usize);
    file.take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

pub fn digest(hash: Hash, path: &Path, stamp: &Stamp, stop: Stop) -> Option<Digest> {
    match hash {
        Hash::Sha1 => digest_by::<Sha1>(path, stamp, stop),
        Hash::Sha256 => digest_by::<Sha256>(path, stamp, stop),
    }
}

fn digest_by<H: sha1::Digest>(path: &Path, stamp: &Stamp, stop: Stop) -> Option<Digest> {
    let mut hasher = H::new_with_prefix(format!("blob {}\0", stamp.size));
    match stamp.kind {
        Kind::Special => return None,
        Kind::Link => hasher.update(fs::read_link(path).ok()?.as_os_str().as_encoded_bytes()),
        Kind::File | Kind::Executable => {
            let mut file = open(path)?.take(stamp.size);
            let mut buffer = [0; 32 << 10];
            while let count @ 1.. = file.read(&mut buffer).ok().filter(|_| !stop())? {
                hasher.update(&buffer[..count]);
            }
        }
    }
    hasher.finalize().first_chunk().copied()
}
