//! Looking at files that someone else controls.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Whether `error` means that nothing is there. Any other failure says nothing about what is.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Turns "nothing is there" into `None`, and leaves every other failure a failure.
pub fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Opens a regular file, or a link to one. Anything else is refused, since reading a pipe or a device may never end.
pub fn open_regular(path: &Path) -> io::Result<(File, Metadata)> {
    // Without O_NONBLOCK, opening a named pipe waits for a writer.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::from_raw_os_error(libc::EISDIR));
    }
    if !metadata.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    Ok((file, metadata))
}

/// At most the first `limit` bytes of a regular file.
pub fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, metadata) = open_regular(path)?;
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// All of a regular file. One of more than `limit_mib` MiB is refused as [`ErrorKind::FileTooLarge`].
pub fn read_capped(path: &Path, limit_mib: u64) -> io::Result<Vec<u8>> {
    let limit = limit_mib << 20;
    let bytes = read_start(path, limit + 1)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {limit_mib} MiB")));
    }
    Ok(bytes)
}

/// A text file as an editor saved it: UTF-8, or UTF-16 if its byte order mark says so. The mark is dropped.
pub fn read_text(path: &Path, limit_mib: u64) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_capped(path, limit_mib)?).0.into_owned())
}

/// As [`read_text`], for text that must reach a model as it was written. Another encoding is refused.
pub fn read_exact_text(path: &Path, limit_mib: u64) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(&read_capped(path, limit_mib)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => {
            Err(io::Error::new(ErrorKind::InvalidData, "it is neither UTF-8 nor UTF-16 with a byte order mark"))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_at_the_limit_is_read_and_one_byte_more_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, vec![0; 1 << 20]).unwrap();
        assert_eq!(read_capped(&path, 1).unwrap().len(), 1 << 20);
        fs::write(&path, vec![0; (1 << 20) + 1]).unwrap();
        assert_eq!(read_capped(&path, 1).unwrap_err().kind(), ErrorKind::FileTooLarge);
    }

    #[test]
    fn a_device_is_refused_and_is_not_absent() {
        assert!(if_present(read_capped(Path::new("/dev/zero"), 1)).is_err());
    }

    #[test]
    fn a_path_below_a_file_is_absent_and_a_loop_of_links_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::write(path("file"), "").unwrap();
        std::os::unix::fs::symlink("loop", path("loop")).unwrap();
        assert_eq!(if_present(read_capped(&path("file/below"), 1)).unwrap(), None);
        assert!(if_present(read_capped(&path("loop"), 1)).is_err());
    }

    #[test]
    fn text_reads_the_same_whatever_its_byte_order_mark() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        for bytes in [&b"h\xc3\xa9"[..], b"\xef\xbb\xbfh\xc3\xa9", b"\xff\xfeh\0\xe9\0", b"\xfe\xff\0h\0\xe9"] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(read_text(&path, 1).unwrap(), "hé");
        }
    }
}
