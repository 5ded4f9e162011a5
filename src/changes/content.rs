//! Reading what a file holds, and naming it as git does. A link holds the path that it points to.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::{fmt, iter};

use sha1::Sha1;
use sha2::Sha256;

use super::walk::{Kind, Stamp};
use crate::git::{Stop, heed};

/// How a repository names content.
#[derive(Clone, Copy, Debug, Default)]
pub enum ObjectFormat {
    #[default]
    Sha1,
    Sha256,
}

/// Git's name for a blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId {
    bytes: [u8; 32],
    length: u8,
}

impl ObjectId {
    pub fn from_hex(hex: &[u8]) -> Option<Self> {
        let mut id = Self { bytes: [0; 32], length: matches!(hex.len(), 40 | 64).then_some(hex.len() as u8 / 2)? };
        let digit = |byte: u8| char::from(byte).to_digit(16);
        for (byte, pair) in iter::zip(&mut id.bytes, hex.chunks_exact(2)) {
            *byte = (digit(pair[0])? << 4 | digit(pair[1])?) as u8;
        }
        Some(id)
    }

    /// The name of the file's bytes as they are, with no filter or change of line endings.
    pub fn of_file(format: ObjectFormat, path: &Path, stamp: &Stamp, stop: Stop) -> io::Result<Self> {
        let content = open(path, stamp.kind)?;
        match format {
            ObjectFormat::Sha1 => Self::hash::<Sha1>(content, stamp.size, stop),
            ObjectFormat::Sha256 => Self::hash::<Sha256>(content, stamp.size, stop),
        }
    }

    fn hash<H: sha1::Digest>(mut content: impl Read, size: u64, stop: Stop) -> io::Result<Self> {
        let mut hasher = H::new_with_prefix(format!("blob {size}\0"));
        let mut buffer = [0; 32 << 10];
        while let count @ 1.. = content.read(&mut buffer)? {
            heed(stop)?;
            hasher.update(&buffer[..count]);
        }
        let digest = hasher.finalize();
        let mut id = Self { bytes: [0; 32], length: digest.len() as u8 };
        id.bytes[..digest.len()].copy_from_slice(&digest);
        Ok(id)
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // `{:02x}` for each byte takes longer than git does to look the blob up.
        let digits = self.bytes[..self.length.into()].iter().flat_map(|byte| [byte >> 4, byte & 15]);
        out.write_str(&digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect::<String>())
    }
}

/// Opens a regular file that is not a link. A pipe or a device in its place is refused, as reading it may never end.
pub fn open_file(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
    }
    Ok(file)
}

fn open(path: &Path, kind: Kind) -> io::Result<Box<dyn Read>> {
    if kind == Kind::Link {
        return Ok(Box::new(Cursor::new(fs::read_link(path)?.into_os_string().into_vec())));
    }
    Ok(Box::new(open_file(path)?))
}

pub fn read(path: &Path, stamp: &Stamp) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(stamp.size as usize);
    open(path, stamp.kind)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether two files of one kind hold the same bytes.
pub fn are_same(one: &Path, other: &Path, kind: Kind, stop: Stop) -> io::Result<bool> {
    let mut files = [(open(one, kind)?, Vec::new()), (open(other, kind)?, Vec::new())];
    loop {
        heed(stop)?;
        for (file, piece) in &mut files {
            piece.clear();
            file.take(1 << 20).read_to_end(piece)?;
        }
        let [(_, ours), (_, theirs)] = &files;
        if ours != theirs || ours.is_empty() {
            return Ok(ours == theirs);
        }
    }
}

/// Between two files on Linux the kernel does this, and shares the blocks where the file system can.
pub fn copy(from: &mut impl Read, to: &mut impl Write, stop: Stop) -> io::Result<()> {
    while io::copy(&mut from.take(32 << 20), to)? > 0 {
        heed(stop)?;
    }
    Ok(())
}
