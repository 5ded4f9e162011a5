//! Landlock, which lets a process give up rights without any privilege.
#![expect(unsafe_code, reason = "pre_exec and the query of Landlock's version have no safe wrappers")]

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use agent_dispatch_launcher::rules::{Access, Rules};
use landlock::{
    ABI, AccessFs, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{FileType, fstat};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::{DEVICES, Doing, open_exactly};

/// What root needs to build in folders that others own, and to start a server as another user. With the rest it could
/// undo mounts, or read the environment of processes outside the run.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

fn version() -> io::Result<libc::c_long> {
    const QUERY_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag, the call reads no memory.
    match unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, QUERY_VERSION) } {
        -1 => Err(io::Error::last_os_error()),
        version => Ok(version),
    }
}

pub fn check_support() -> Result<(), String> {
    match version() {
        // Version 1 refuses every rename from one folder to another, which breaks npm and cargo.
        Ok(1) => Err("its Landlock is older than that of Linux 5.19".to_owned()),
        Ok(_) => Ok(()),
        Err(error) if error.raw_os_error() == Some(libc::EOPNOTSUPP) => {
            Err("Landlock was turned off at boot".to_owned())
        }
        Err(error) => Err(format!("Landlock is missing from the kernel, or a seccomp filter refuses it: {error}")),
    }
}

/// True from Linux 6.12.
pub fn can_confine_signals() -> bool {
    version().is_ok_and(|version| version >= 6)
}

/// Keeps this process and its descendants from signalling any other. All of a run's commands share this one domain, so
/// that one can end a server that another started.
pub fn confine_signals() -> io::Result<()> {
    // A domain that does not expressly allow renames between folders refuses them to the domains inside it.
    let renames = PathBeneath::new(File::open("/")?, AccessFs::Refer);
    let ruleset =
        || Ruleset::default().scope(Scope::Signal)?.handle_access(AccessFs::Refer)?.create()?.add_rule(renames);
    enforce(ruleset().doing("confining signals")?)
}

/// Holds `shell` to the writes that `rules` allow. The keeper stays outside, where the command cannot read its memory.
pub fn restrict_on_start(shell: &mut Command, rules: &Rules) -> io::Result<()> {
    let mut ruleset = Some(ruleset(rules)?);
    let restrict = move || {
        let mut sets = capabilities(None)?;
        sets.effective &= KEPT_CAPABILITIES;
        sets.permitted &= KEPT_CAPABILITIES;
        sets.inheritable = CapabilitySet::empty();
        set_capabilities(None, sets)?;
        // This also sets `no_new_privs`, so no program gets the capabilities back.
        enforce(ruleset.take().ok_or(io::ErrorKind::Other)?)
    };
    // SAFETY: the keeper has no other thread until the shell has started, so the child may do anything.
    unsafe { shell.pre_exec(restrict) };
    Ok(())
}

fn ruleset(rules: &Rules) -> io::Result<RulesetCreated> {
    let writes = AccessFs::from_write(ABI::V3);
    let mut ruleset = Ruleset::default().handle_access(writes).and_then(Ruleset::create).doing("starting Landlock")?;
    let devices = DEVICES.iter().chain(&["ptmx", "pts"]).map(|name| Path::new("/dev").join(name));
    let writable = rules.paths.iter().filter(|(_, access)| matches!(access, Access::Write | Access::Private(_)));
    for path in writable.map(|(path, _)| path.clone()).chain(devices) {
        let Some(handle) = open_exactly(&path)? else { continue };
        let rights = match FileType::from_raw_mode(fstat(&handle)?.st_mode) {
            FileType::Symlink => continue,
            FileType::Directory => writes & !(AccessFs::MakeChar | AccessFs::MakeBlock),
            _ => AccessFs::WriteFile | AccessFs::Truncate,
        };
        ruleset =
            ruleset.add_rule(PathBeneath::new(handle, rights)).doing(format_args!("granting {}", path.display()))?;
    }
    Ok(ruleset)
}

fn enforce(ruleset: RulesetCreated) -> io::Result<()> {
    match ruleset.restrict_self().doing("enforcing Landlock")?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("Landlock was not enforced")),
        _ => Ok(()),
    }
}
