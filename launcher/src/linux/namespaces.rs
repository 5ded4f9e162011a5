//! The namespaces that the holder makes for a run, and all of its commands inherit.
#![expect(unsafe_code, reason = "clone and the ioctl for an interface's flags have no safe wrappers")]

use std::ffi::CString;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::{io, mem};

use agent_dispatch_launcher::protocol::{Level, Obstacle, Ready, Setup, Tier};
use rustix::mount::{MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_change, unmount};
use rustix::process::{getegid, geteuid};

use super::mounter::Mounter;
use super::{Doing, Sandbox, landlock};
use crate::process::{Fork, fork};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Namespaces {
    None,
    /// By root's own right. In a user namespace it would lose its rights over other users' files.
    AsRoot,
    InUserNamespace {
        user: u32,
        group: u32,
    },
}

/// One way to set the holder apart from the machine.
#[derive(Clone, Copy)]
pub struct Isolation {
    namespaces: Namespaces,
    level: Level,
}

impl Isolation {
    /// The ways that would hold `level`, the best first. Only trying tells which works: Ubuntu 24.04 gives a user
    /// namespace, and then refuses to mount in it.
    pub fn choices(level: Level) -> Vec<Self> {
        let in_user_namespace = Namespaces::InUserNamespace { user: geteuid().as_raw(), group: getegid().as_raw() };
        let are_required = level.confine_reads || !level.network;
        let choices = match (geteuid().is_root(), are_required) {
            (true, true) => vec![Namespaces::AsRoot, in_user_namespace],
            (false, true) => vec![in_user_namespace],
            _ if !level.confine_writes => vec![Namespaces::None],
            (true, false) => vec![Namespaces::AsRoot, Namespaces::None],
            (false, false) => vec![in_user_namespace, Namespaces::None],
        };
        choices.into_iter().map(|namespaces| Self { namespaces, level }).collect()
    }

    pub fn obstacle(self, error: &io::Error) -> Obstacle {
        match self.namespaces {
            Namespaces::None => Obstacle::Other(error.to_string()),
            _ => Obstacle::Namespaces(format!("user namespaces are not available ({error})")),
        }
    }

    fn has_mounts(self) -> bool {
        self.namespaces != Namespaces::None
    }

    /// Other processes' arguments are among what a command could read. Without Landlock's help, this is also the way
    /// to confine signals.
    fn hides_other_processes(self) -> bool {
        let level = self.level;
        self.has_mounts() && (level.confine_reads || level.confine_writes && !landlock::can_confine_signals())
    }

    pub fn fork(self) -> io::Result<Fork> {
        if !self.has_mounts() {
            return fork();
        }
        let mut flags = libc::SIGCHLD | libc::CLONE_NEWNS;
        if self.namespaces != Namespaces::AsRoot {
            flags |= libc::CLONE_NEWUSER;
        }
        if self.hides_other_processes() {
            flags |= libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
        }
        if !self.level.network {
            flags |= libc::CLONE_NEWNET;
        }
        // SAFETY: with no new stack and nothing shared, this is `fork`. The supervisor has one thread, and so will the
        // holder, so it does not matter that the C library is not told.
        Fork::from_result(unsafe { libc::syscall(libc::SYS_clone, flags as usize, 0usize, 0usize, 0usize, 0usize) })
    }

    /// Finishes the set-up in the child of [`Self::fork`].
    pub fn enter(self, setup: &Setup) -> io::Result<Sandbox> {
        if let Namespaces::InUserNamespace { user, group } = self.namespaces {
            fs::write("/proc/self/setgroups", "deny").doing("mapping the group")?;
            fs::write("/proc/self/gid_map", format!("{group} {group} 1")).doing("mapping the group")?;
            fs::write("/proc/self/uid_map", format!("{user} {user} 1")).doing("mapping the user")?;
        }
        if self.has_mounts() {
            // No mount of ours may reach the machine's own namespace.
            mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC).doing("mounting")?;
            super::mounts::check_support(&setup.folder).doing("mounting")?;
        }
        if self.hides_other_processes() {
            let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
            mount("proc", "/proc", "proc", flags, None).doing("mounting /proc")?;
        }
        if !self.level.network {
            bring_up_loopback().doing("starting the loopback interface")?;
        }
        let has_overlays = self.has_mounts() && overlay_all(setup);
        let tier = match (self.level.confine_writes, self.has_mounts()) {
            (false, _) => Tier::Unconfined,
            (true, false) => Tier::Landlock,
            (true, true) => Tier::LandlockAndMounts,
        };
        let mounter = (tier == Tier::LandlockAndMounts).then(|| Mounter::start(&setup.folder)).transpose()?;
        let mut confines_signals = self.hides_other_processes();
        if !confines_signals && self.level.confine_writes && landlock::can_confine_signals() {
            landlock::confine_signals()?;
            confines_signals = true;
        }
        Ok(Sandbox { ready: Ready { tier, has_overlays, confines_signals }, mounter })
    }
}

fn bring_up_loopback() -> io::Result<()> {
    let socket = UnixDatagram::unbound()?;
    // SAFETY: an `ifreq` is plain data, for which all zeros is a value.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as libc::c_short;
    // SAFETY: this request reads one `ifreq`.
    match unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Overlays all of the folders or none. Some file systems, such as a container's own overlay, cannot take the changes.
fn overlay_all(setup: &Setup) -> bool {
    for (index, folder) in setup.overlays.iter().enumerate() {
        if overlay(folder, &setup.folder.join(format!("overlay-{index}"))).is_err() {
            for done in setup.overlays[..index].iter().rev() {
                let _ = unmount(done, UnmountFlags::DETACH);
            }
            return false;
        }
    }
    true
}

/// Sends what is written in `folder` to `changes` instead.
fn overlay(folder: &Path, changes: &Path) -> io::Result<()> {
    let (upper, work) = (changes.join("upper"), changes.join("work"));
    fs::create_dir_all(&upper)?;
    fs::create_dir_all(&work)?;
    // Named by descriptor, since the options have no room for a path with a comma or a colon.
    let layers = [File::open(folder)?, File::open(upper)?, File::open(work)?];
    let [lower, upper, work] = layers.each_ref().map(|layer| format!("/proc/self/fd/{}", layer.as_raw_fd()));
    // `volatile` skips the sync of the whole disk that would otherwise end the run.
    let options = CString::new(format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile"))?;
    Ok(mount("overlay", folder, "overlay", MountFlags::NOSUID | MountFlags::NODEV, options.as_c_str())?)
}
