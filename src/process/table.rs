//! Reading the system's process table. A reading is whole or it fails: a missing row would pass for a dead process.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::Pid;

use super::shortage::retry_for;
use super::{lock, os};

/// On Linux each row takes a descriptor for a moment. When those are scarce, hundreds of rows would seldom all get one
/// at the first try.
const ROW_PATIENCE: Duration = Duration::from_millis(50);

/// One row of the process table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub group: Pid,
    /// When it started, in the system's own unit. With the id, this names one process for good.
    pub started: u64,
    pub is_zombie: bool,
}

struct Reading {
    began: Instant,
    rows: Result<Arc<[Process]>, Errno>,
}

/// The table as it was at some moment after this call began. Calls that wait together share one reading, so a
/// thousand deadlines in the same second do not cost a thousand readings of a table that they made long.
pub fn read() -> io::Result<Arc<[Process]>> {
    static LATEST: Mutex<Option<Reading>> = Mutex::new(None);
    let asked = Instant::now();
    let mut latest = lock(&LATEST);
    latest.take_if(|reading| reading.began <= asked);
    let reading = latest.get_or_insert_with(|| {
        let began = Instant::now();
        Reading { began, rows: read_rows().map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO)) }
    });
    Ok(reading.rows.clone()?)
}

fn read_rows() -> io::Result<Arc<[Process]>> {
    let mut rows = Vec::new();
    for pid in retry_for(ROW_PATIENCE, os::process_ids)? {
        rows.extend(retry_for(ROW_PATIENCE, || os::process(pid))?);
    }
    Ok(rows.into())
}

/// Whether a process started with `variable`, given as `NAME=value`.
pub fn has_variable(pid: Pid, variable: &str) -> io::Result<bool> {
    let environment = retry_for(ROW_PATIENCE, || os::environment(pid))?.unwrap_or_default();
    Ok(environment.split(|&byte| byte == 0).any(|entry| entry == variable.as_bytes()))
}

#[cfg(test)]
mod tests {
    use rustix::process::{getpid, getppid};

    use super::*;

    #[test]
    fn the_table_holds_this_process() {
        let table = read().unwrap();
        let own = table.iter().find(|process| process.pid == getpid()).unwrap();
        assert_eq!((own.parent, own.is_zombie), (getppid(), false));
    }

    #[test]
    fn a_variable_must_match_whole() {
        let variable = format!("PATH={}", std::env::var("PATH").unwrap());
        assert!(has_variable(getpid(), &variable).unwrap());
        assert!(!has_variable(getpid(), &variable[..variable.len() - 1]).unwrap());
    }

    #[test]
    fn a_process_that_is_gone_is_no_failure() {
        let unused = Pid::from_raw(i32::MAX).unwrap();
        assert_eq!(os::process(unused).unwrap(), None);
        assert!(!has_variable(unused, "A=b").unwrap());
    }
}
