use std::fs;

use rustix::fs::{Access, access};

use crate::error::{Class, Result};

/// Fails unless `path` is absolute and leads to a regular file that this user may execute.
pub fn check_binary(path: &str, purpose: &str) -> Result<()> {
    let fault = match fs::metadata(path) {
        _ if !path.starts_with('/') => format!("path must be absolute, got '{path}'"),
        Ok(file) if !file.is_file() => format!("is not a regular file: {path}"),
        Ok(_) if access(path, Access::EXEC_OK).is_ok() => return Ok(()),
        _ => format!("not found or not executable: {path}"),
    };
    Err(Class::ExecError.error(format!("{purpose} binary {fault}")))
}
