//! One command's view of the files. Mounts do what Landlock cannot: take rights away below a writable folder, hide a
//! path, and put another folder in its place.
#![expect(unsafe_code, reason = "mount_setattr and unshare have no safe wrappers")]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, io};

use agent_dispatch_launcher::rules::{Access, Rules};
use rustix::fs::{CWD, FileType, Mode, OFlags, fstat, mkdirat, mknodat, openat, readlinkat, symlinkat};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags,
    fsconfig_create, fsconfig_set_string, fsmount, fsopen, mount, move_mount, open_tree, unmount,
};
use rustix::process::pivot_root;
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::{DEVICES, Doing, open_exactly};

const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// A rule that takes a mount.
#[derive(Debug, PartialEq, Eq)]
struct Step<'r> {
    path: &'r Path,
    access: &'r Access,
    /// Whether the mount above shows none of the real files, so that a place must be made for this one.
    needs_place: bool,
}

/// Leaves out the rules that Landlock holds alone. Every mount costs time, and files cannot be renamed across one.
fn plan(rules: &Rules) -> Vec<Step<'_>> {
    // Without mounts, everything is there and writable for all that the file system cares.
    let root = if rules.elsewhere == Access::Hidden { &Access::Hidden } else { &Access::Write };
    let mut steps = Vec::new();
    let mut mounts_above: Vec<(&Path, &Access)> = Vec::new();
    for (path, access) in &rules.paths {
        mounts_above.retain(|(folder, _)| path.starts_with(folder));
        let above = mounts_above.last().map_or(root, |(_, access)| access);
        let needs_place = matches!(above, Access::Hidden | Access::Private(_));
        let is_needed = match access {
            Access::Private(_) => true,
            Access::Write => *above != Access::Write,
            Access::Read => needs_place || *above == Access::Write && is_below_a_grant(rules, path),
            Access::Hidden => !needs_place,
        };
        if is_needed {
            steps.push(Step { path, access, needs_place });
            mounts_above.push((path, access));
        }
    }
    steps
}

fn is_below_a_grant(rules: &Rules, path: &Path) -> bool {
    path.ancestors().any(|above| matches!(rules.paths.get(above), Some(Access::Write | Access::Private(_))))
}

/// Fails where mounts are refused.
pub fn check_support(run_folder: &Path) -> io::Result<()> {
    set_flags(&copy_of(&File::open(run_folder)?.into())?, READ_ONLY, 0)?;
    empty_folder().map(drop)
}

/// Moves this process into a mount namespace of its own, arranged as `rules` say.
pub fn apply(rules: &Rules, run_folder: &Path) -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table can break another thread.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS) }.doing("making a mount namespace")?;
    let has_new_root = rules.elsewhere == Access::Hidden;

    // Every source is copied before the first mount can cover it.
    let mut sources = Vec::new();
    for step in plan(rules) {
        let source = Source::of(&step, run_folder);
        sources.extend(unless_optional(&step, source)?.flatten().map(|source| (step, source)));
    }
    let mut pins = Vec::new();
    for folder in rules.pinned_folders() {
        pins.extend(open_exactly(folder)?.as_ref().map(copy_of).transpose().doing("pinning a folder")?);
    }

    let stage = run_folder.join("root");
    fs::create_dir_all(&stage)?;
    attach_at(&empty_folder()?, &stage)?;
    pin(&pins, &stage.join(".pins")).doing("pinning folders")?;
    if has_new_root {
        add_system_folders(&stage).doing("making /dev and /proc")?;
    }
    let root = File::open(if has_new_root { &stage } else { Path::new("/") })?.into();
    for (step, source) in &sources {
        unless_optional(step, source.attach(step, &root))?;
    }
    for (_, source) in sources.iter().filter(|(step, _)| *step.access == Access::Hidden) {
        // Only now, as deeper rules may have needed places in it.
        set_flags(&source.handle, READ_ONLY, 0)?;
    }
    if has_new_root {
        env::set_current_dir(&stage)?;
        pivot_root(".", ".").and_then(|()| unmount(".", UnmountFlags::DETACH)).doing("changing the root")?;
    }
    Ok(())
}

/// A mount that only shows a path may fail, as with another user's stale mount in `/tmp`. The path then stays unseen.
fn unless_optional<T>(step: &Step, outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(_) if step.needs_place && *step.access == Access::Read => Ok(None),
        outcome => outcome.map(Some).doing(format_args!("mounting {}", step.path.display())),
    }
}

/// A mount that is not attached yet.
struct Source {
    handle: OwnedFd,
    kind: FileType,
}

impl Source {
    fn of(step: &Step, run_folder: &Path) -> io::Result<Option<Self>> {
        let path = match step.access {
            Access::Private(name) => run_folder.join(name),
            _ => PathBuf::from(step.path),
        };
        let Some(real) = open_exactly(&path)? else { return Ok(None) };
        let kind = FileType::from_raw_mode(fstat(&real)?.st_mode);
        let handle = match (step.access, kind) {
            (Access::Hidden, FileType::Directory) => empty_folder()?,
            (Access::Hidden, _) => {
                // A device on a `nodev` mount cannot be opened, even by root. Tools that walk a tree pass over it.
                let null = copy_of(&openat(CWD, "/dev/null", HANDLE, Mode::empty())?)?;
                set_flags(&null, MountAttrFlags::MOUNT_ATTR_NODEV, 0)?;
                null
            }
            (Access::Read, _) => {
                let copy = copy_of(&real)?;
                set_flags(&copy, READ_ONLY, libc::AT_RECURSIVE)?;
                copy
            }
            (Access::Write | Access::Private(_), _) => copy_of(&real)?,
        };
        Ok(Some(Self { handle, kind }))
    }

    fn attach(&self, step: &Step, root: &OwnedFd) -> io::Result<()> {
        // Name by name, since a command may have left links in a private folder.
        let names: Vec<&OsStr> = step.path.iter().skip(1).collect();
        let mut place = root.try_clone()?;
        for (index, &name) in names.iter().enumerate() {
            let kind = if index + 1 == names.len() { self.kind } else { FileType::Directory };
            if step.needs_place {
                // This fails if the place exists. If it fails for another reason, so does the next line.
                let _ = match kind {
                    FileType::Directory => mkdirat(&place, name, Mode::from(0o755)),
                    FileType::Symlink => readlinkat(&self.handle, "", []).and_then(|to| symlinkat(to, &place, name)),
                    _ => mknodat(&place, name, FileType::RegularFile, Mode::from(0o644), 0),
                };
            }
            place = openat(&place, name, HANDLE, Mode::empty())?;
        }
        let by_handles = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
        Ok(move_mount(&self.handle, "", place, "", by_handles)?)
    }
}

/// A folder cannot be renamed or removed while anything in the namespace is mounted on it, by whatever path. So the
/// copies are stacked out of the way, each on the one before. Mounting them in place would also stop files from being
/// renamed into and out of them.
fn pin(copies: &[OwnedFd], place: &Path) -> io::Result<()> {
    if copies.is_empty() {
        return Ok(());
    }
    fs::create_dir(place)?;
    copies.iter().chain([&empty_folder()?]).try_for_each(|copy| attach_at(copy, place))
}

fn add_system_folders(root: &Path) -> io::Result<()> {
    let (dev, proc) = (root.join("dev"), root.join("proc"));
    fs::create_dir_all(dev.join("pts"))?;
    fs::create_dir(&proc)?;
    attach_at(&copy_of(&File::open("/proc")?.into())?, &proc)?;
    mount("devpts", dev.join("pts"), "devpts", MountFlags::NOSUID | MountFlags::NOEXEC, c"ptmxmode=0666")?;
    for name in DEVICES {
        let Some(device) = open_exactly(&Path::new("/dev").join(name))? else { continue };
        File::create(dev.join(name))?;
        // A device can be written on a read-only mount, but its owner and mode cannot be changed.
        let copy = copy_of(&device)?;
        set_flags(&copy, READ_ONLY, 0)?;
        attach_at(&copy, &dev.join(name))?;
    }
    let links =
        [("ptmx", "pts/ptmx"), ("fd", "/proc/self/fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")];
    links.into_iter().try_for_each(|(name, target)| symlink(target, dev.join(name)))
}

/// A new mount of what `handle` names, with the mounts below it.
fn copy_of(handle: &OwnedFd) -> io::Result<OwnedFd> {
    let copy = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE;
    Ok(open_tree(handle, "", copy | OpenTreeFlags::AT_EMPTY_PATH | OpenTreeFlags::OPEN_TREE_CLOEXEC)?)
}

fn empty_folder() -> io::Result<OwnedFd> {
    let tmpfs = fsopen("tmpfs", FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_set_string(&tmpfs, "mode", "755")?;
    fsconfig_create(&tmpfs)?;
    Ok(fsmount(&tmpfs, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::MOUNT_ATTR_NOSUID)?)
}

fn attach_at(mount: &OwnedFd, place: &Path) -> io::Result<()> {
    Ok(move_mount(mount, "", CWD, place, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// Adds `flags` to a mount. `depth` is 0, or `AT_RECURSIVE` for the mounts below it too.
fn set_flags(mount: &OwnedFd, flags: MountAttrFlags, depth: libc::c_int) -> io::Result<()> {
    // The kernel's `struct mount_attr`: flags to set, flags to clear, propagation and a user namespace.
    let attributes: [u64; 4] = [flags.bits().into(), 0, 0, 0];
    let (descriptor, lookup, size) = (mount.as_raw_fd(), libc::AT_EMPTY_PATH | depth, size_of_val(&attributes));
    // SAFETY: the call reads the empty path and `size` bytes of the attributes, which both outlive it.
    match unsafe { libc::syscall(libc::SYS_mount_setattr, descriptor, c"".as_ptr(), lookup, &attributes, size) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mounted(elsewhere: Access, paths: &[(&str, Access)]) -> Vec<String> {
        let mut rules = Rules::new(elsewhere);
        paths.iter().for_each(|(path, access)| rules.set(path, access.clone()));
        plan(&rules).iter().map(|step| step.path.display().to_string()).collect()
    }

    #[test]
    fn what_landlock_holds_alone_takes_no_mount() {
        let paths = [("/docs", Access::Read), ("/work", Access::Write), ("/work/.git/hooks", Access::Read)];
        assert_eq!(mounted(Access::Read, &paths), ["/work/.git/hooks"]);
    }

    #[test]
    fn a_work_folder_under_a_private_tmp_is_mounted_back() {
        let paths = [("/tmp", Access::Private("t".into())), ("/tmp/a", Access::Read), ("/tmp/a/work", Access::Write)];
        assert_eq!(mounted(Access::Read, &paths), ["/tmp", "/tmp/a", "/tmp/a/work"]);
    }

    #[test]
    fn a_new_root_hides_only_what_it_would_show() {
        let paths = [("/home/.ssh", Access::Hidden), ("/work", Access::Read), ("/work/.env", Access::Hidden)];
        assert_eq!(mounted(Access::Hidden, &paths), ["/work", "/work/.env"]);
    }

    #[test]
    fn a_sibling_whose_name_sorts_between_does_not_confuse_the_nesting() {
        let paths = [("/a", Access::Read), ("/a-b", Access::Write), ("/a/c", Access::Write), ("/a/d", Access::Read)];
        assert_eq!(mounted(Access::Hidden, &paths), ["/a", "/a/c", "/a-b"]);
    }
}
