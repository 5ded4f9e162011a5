//! Checking the path of a program before it is used.

use std::fs;

use rustix::fs::{Access, access};

use crate::error::{Class, Result};
use crate::text::shortened;

/// Fails unless `path` is absolute and leads to a regular file that this user may execute.
pub fn check_binary(path: &str, purpose: &str) -> Result<()> {
    let refuse = |problem: String| Err(Class::ExecError.error(format!("{} binary {problem}", shortened(purpose))));
    let shown = shortened(path);
    if !path.starts_with('/') {
        return refuse(format!("path must be absolute, got '{shown}'"));
    }
    match fs::metadata(path) {
        Ok(file) if !file.is_file() => refuse(format!("is not a regular file: {shown}")),
        Ok(_) if access(path, Access::EXEC_OK).is_ok() => Ok(()),
        _ => refuse(format!("not found or not executable: {shown}")),
    }
}
