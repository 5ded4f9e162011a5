//! The processes that must end with one child: its process group, or its whole tree.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, waitpgid, waitpid};

use super::os;
use super::table::{self, Process};

/// Set for a child whose whole tree must end. Orphans inherit it, and are known by it.
pub const RUN_VARIABLE: &str = "AGENT_DISPATCH_RUN";

/// Starts every run id of this host process, so that its guardian finds them all and no other host's.
pub static HOST_ID: LazyLock<String> =
    LazyLock::new(|| format!("{:016x}", RandomState::new().hash_one(std::process::id())));

pub fn new_run_id() -> String {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    format!("{}-{}", *HOST_ID, RUNS.fetch_add(1, Ordering::Relaxed))
}

#[derive(Clone)]
pub struct Members {
    /// The child, whose id is also its group's.
    pub leader: Pid,
    tree: Option<Tree>,
}

#[derive(Clone)]
struct Tree {
    /// `RUN_VARIABLE=id`, as it stands in a member's environment.
    marker: String,
    /// When the child started. No older process can be its descendant.
    since: u64,
    /// The id and start time of each member at the last look. It stays a member when its parent dies.
    known: HashSet<(Pid, u64)>,
}

impl Members {
    /// With a `run_id` the members are the child's whole tree, and otherwise its group.
    pub fn new(leader: Pid, run_id: Option<String>) -> Self {
        let tree = run_id.map(|id| Tree {
            marker: format!("{RUN_VARIABLE}={id}"),
            // If this look fails, later ones have more processes to examine, and miss none.
            since: os::process(leader).ok().flatten().map_or(0, |process| process.started),
            known: HashSet::new(),
        });
        Self { leader, tree }
    }

    pub fn is_tree(&self) -> bool {
        self.tree.is_some()
    }

    pub fn signal_group(&self, signal: Signal) {
        // It fails only when no member is left that we may signal.
        let _ = kill_process_group(self.leader, signal);
    }

    /// The members that are running now. Dead ones that the host has adopted are reaped on the way.
    pub fn living(&mut self) -> io::Result<Vec<Process>> {
        let table = table::read()?;
        let members = match &mut self.tree {
            Some(tree) => tree.find(&table, self.leader, table::has_variable)?,
            None => table.iter().copied().filter(|process| is_in_group(process, self.leader)).collect(),
        };
        let (dead, living): (Vec<_>, Vec<_>) = members.into_iter().partition(|member| member.is_zombie);
        for zombie in dead {
            if zombie.pid != self.leader && os::adopts_orphans() {
                // It fails while the zombie's own parent lives, and a later look then finds it again.
                let _ = waitpid(Some(zombie.pid), WaitOptions::NOHANG);
            }
        }
        Ok(living)
    }

    /// Sends SIGKILL to every member, and says whether there was none.
    pub fn kill_living(&mut self) -> io::Result<bool> {
        // The group needs no look at the table, and a member that forks and exits can slip through one.
        self.signal_group(Signal::KILL);
        let living = self.living()?;
        for member in &living {
            // It fails for one that has just ended or is another user's. The next look tells which.
            let _ = kill_process(member.pid, Signal::KILL);
        }
        Ok(living.is_empty())
    }

    /// Waits for the child to exit and reaps it, after which its id may pass to another process.
    pub fn reap(&self) {
        // It fails only if other code in the host has reaped the child.
        let _ = rustix::io::retry_on_intr(|| waitpid(Some(self.leader), WaitOptions::empty()));
        // Never "any child": that would take the exit statuses that libuv waits for. None of those is in this group.
        if os::adopts_orphans() {
            while let Ok(Some(_)) = waitpgid(self.leader, WaitOptions::NOHANG) {}
        }
    }
}

fn is_in_group(process: &Process, leader: Pid) -> bool {
    process.group == leader || process.pid == leader
}

impl Tree {
    /// The leader's group, processes that are known or carry the marker, and the children and groups of all those.
    fn find(
        &mut self,
        table: &[Process],
        leader: Pid,
        has_variable: impl Fn(Pid, &str) -> io::Result<bool>,
    ) -> io::Result<Vec<Process>> {
        let (mut members, mut others) = (Vec::new(), Vec::new());
        for &process in table.iter().filter(|process| process.started >= self.since) {
            let is_member = is_in_group(&process, leader)
                || self.known.contains(&(process.pid, process.started))
                || has_variable(process.pid, &self.marker)?;
            if is_member { members.push(process) } else { others.push(process) }
        }
        let mut next = 0;
        while let Some(&Process { pid, .. }) = members.get(next) {
            members.extend(others.extract_if(.., |other| other.parent == Some(pid) || other.group == pid));
            next += 1;
        }
        self.known = members.iter().map(|member| (member.pid, member.started)).collect();
        Ok(members)
    }
}

#[cfg(test)]
mod tests {
    use rustix::io::Errno;

    use super::*;

    const LEADER: i32 = 10;

    fn pid(raw: i32) -> Pid {
        Pid::from_raw(raw).unwrap()
    }

    /// A process whose id is also its start time.
    fn row(id: i32, parent: i32, group: i32) -> Process {
        Process { pid: pid(id), parent: Some(pid(parent)), group: pid(group), started: id as u64, is_zombie: false }
    }

    fn tree() -> Tree {
        Tree { marker: String::new(), since: LEADER as u64, known: HashSet::new() }
    }

    fn find(tree: &mut Tree, table: &[Process], marked: &[i32]) -> Vec<i32> {
        let members = tree.find(table, pid(LEADER), |id, _| Ok(marked.contains(&id.as_raw_pid()))).unwrap();
        members.iter().map(|member| member.pid.as_raw_pid()).collect()
    }

    #[test]
    fn descendants_belong_whatever_their_group_and_strangers_do_not() {
        let table = [row(10, 2, 10), row(11, 2, 2), row(13, 12, 13), row(12, 10, 12)];
        assert_eq!(find(&mut tree(), &table, &[]), [10, 12, 13]);
    }

    #[test]
    fn an_orphan_is_known_by_its_marker_and_brings_its_group() {
        assert_eq!(find(&mut tree(), &[row(11, 1, 11), row(12, 1, 11), row(13, 1, 13)], &[11]), [11, 12]);
    }

    #[test]
    fn a_process_older_than_the_child_never_belongs() {
        assert_eq!(find(&mut tree(), &[row(9, 1, 9), row(10, 2, 10)], &[9]), [10]);
    }

    #[test]
    fn a_member_stays_one_when_its_parent_dies_but_not_when_its_id_is_reused() {
        let mut tree = tree();
        find(&mut tree, &[row(10, 2, 10), row(11, 10, 11)], &[]);
        assert_eq!(find(&mut tree, &[row(11, 1, 11)], &[]), [11]);
        assert!(find(&mut tree, &[Process { started: 99, ..row(11, 1, 11) }], &[]).is_empty());
    }

    #[test]
    fn a_failed_look_at_an_environment_fails_the_search_and_forgets_no_member() {
        let mut tree = tree();
        find(&mut tree, &[row(10, 2, 10), row(12, 10, 12)], &[]);
        let table = [row(11, 1, 11), row(12, 1, 12)];
        assert!(tree.find(&table, pid(LEADER), |_, _| Err(Errno::MFILE.into())).is_err());
        assert_eq!(find(&mut tree, &table, &[]), [12]);
    }
}
