//! The processes that belong to one child, found in the system's process table.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{lock, os};

/// Set for a child whose whole tree must end. Orphans inherit it, and are known by it.
pub const RUN_VARIABLE: &str = "AGENT_DISPATCH_RUN";

/// Starts every run id of this host process, so that its guardian finds them all and no other host's.
pub static HOST_ID: LazyLock<String> =
    LazyLock::new(|| format!("{:016x}", RandomState::new().hash_one(std::process::id())));

pub fn new_run_id() -> String {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    format!("{}-{}", *HOST_ID, RUNS.fetch_add(1, Ordering::Relaxed))
}

/// One row of the process table.
#[derive(Clone, Copy)]
pub struct Process {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub group: Pid,
    /// When it started, in the system's own unit. With the id, this names one process for good.
    pub started: u64,
    pub is_zombie: bool,
}

pub struct Members {
    /// The child, whose id is also its group's.
    pub leader: Pid,
    tree: Option<Tree>,
}

struct Tree {
    marker: String,
    /// No process older than the child can be its descendant.
    since: u64,
    known: HashSet<(Pid, u64)>,
}

impl Members {
    /// With a `run_id` the members is the child's whole tree, and otherwise its group.
    pub fn new(leader: Pid, run_id: Option<String>) -> Self {
        let tree = run_id.map(|id| Tree {
            marker: format!("{RUN_VARIABLE}={id}"),
            since: os::process(leader).ok().flatten().map_or(0, |process| process.started),
            known: HashSet::new(),
        });
        Self { leader, tree }
    }

    pub fn signal_group(&self, signal: Signal) {
        // It fails only when no member is left that we may signal.
        let _ = kill_process_group(self.leader, signal);
    }

    /// The members that are running now, or `None` if the table cannot be read.
    pub fn living(&mut self) -> Option<Vec<Process>> {
        let table = fresh_table()?;
        let in_group = |process: &Process| process.group == self.leader || process.pid == self.leader;
        let mut members = match &mut self.tree {
            Some(tree) => tree.members(&table, in_group),
            None => table.iter().copied().filter(in_group).collect(),
        };
        members.retain(|process| !process.is_zombie);
        Some(members)
    }

    /// Sends SIGKILL to every member that can be found, and says whether there was none.
    pub fn kill_living(&mut self) -> bool {
        let living = self.living().unwrap_or_default();
        for member in &living {
            let _ = kill_process(member.pid, Signal::KILL);
        }
        living.is_empty()
    }
}

impl Tree {
    fn members(&mut self, table: &[Process], in_group: impl Fn(&Process) -> bool) -> Vec<Process> {
        let is_marked = |pid| {
            os::environment(pid)
                .is_ok_and(|block| block.split(|&byte| byte == 0).any(|it| it == self.marker.as_bytes()))
        };
        let (mut members, mut others): (Vec<Process>, Vec<Process>) =
            table.iter().filter(|process| process.started >= self.since).partition(|process| {
                in_group(process) || self.known.contains(&(process.pid, process.started)) || is_marked(process.pid)
            });
        let mut next = 0;
        while let Some(&Process { pid, .. }) = members.get(next) {
            members.extend(others.extract_if(.., |other| other.parent == Some(pid) || other.group == pid));
            next += 1;
        }
        self.known = members.iter().map(|member| (member.pid, member.started)).collect();
        members
    }
}

/// The table as it was at some moment after this call began. Calls that wait together share one reading, so a
/// thousand deadlines in the same second do not cost a thousand readings of a table that they made long.
fn fresh_table() -> Option<Arc<[Process]>> {
    static LATEST: Mutex<Option<(Instant, Arc<[Process]>)>> = Mutex::new(None);
    let asked = Instant::now();
    let mut latest = lock(&LATEST);
    if latest.as_ref().is_none_or(|(begun, _)| *begun <= asked) {
        let begun = Instant::now();
        let rows = os::process_ids().ok()?.into_iter().filter_map(|pid| os::process(pid).transpose());
        *latest = Some((begun, rows.collect::<Result<_, _>>().ok()?));
    }
    latest.as_ref().map(|(_, table)| Arc::clone(table))
}
