//! The build output that stays writable when the scope does not cover it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::build_output::{EXPECTED, is_build_output};
use crate::git::{Git, Repository, Stop};

/// The ignored build folders in `cwd`: those that exist, and those that its projects' tools would make.
pub fn within(git: &Git, cwd: &Path, stop: Stop) -> io::Result<BTreeSet<PathBuf>> {
    let mut outputs = existing(git, cwd, &["."], stop)?;
    let patterns: Vec<String> = EXPECTED.iter().map(|(manifest, _)| format!(":(glob)**/{manifest}")).collect();
    let args: Vec<&str> = ["--"].into_iter().chain(patterns.iter().map(String::as_str)).collect();
    let manifests = list_files(git, cwd, &args, stop)?;
    let mut projects: BTreeSet<PathBuf> =
        paths_in(&manifests).filter_map(|file| Some(cwd.join(file.parent()?))).collect();
    projects.insert(cwd.to_owned());
    outputs.extend(expected(git, cwd, projects.iter().map(PathBuf::as_path), stop)?);
    Ok(outputs)
}

/// The same, directly in each folder above `cwd` in its repository. A workspace keeps `target` and `node_modules` there.
pub fn above(git: &Git, top: &Path, cwd: &Path, stop: Stop) -> io::Result<BTreeSet<PathBuf>> {
    let folders = || cwd.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    let mut candidates = Vec::new();
    for folder in folders() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if !cwd.starts_with(&path) && is_build_output(&path) {
                candidates.extend(path.to_str().map(|path| format!(":(literal){path}")));
            }
        }
    }
    let mut outputs = expected(git, top, folders(), stop)?;
    if !candidates.is_empty() {
        outputs.extend(existing(git, top, &candidates.iter().map(String::as_str).collect::<Vec<_>>(), stop)?);
    }
    Ok(outputs)
}

fn existing(git: &Git, folder: &Path, pathspecs: &[&str], stop: Stop) -> io::Result<BTreeSet<PathBuf>> {
    let args = ["--others", "--ignored", "--exclude-standard", "--directory", "--"];
    let listed = list_files(git, folder, &[&args, pathspecs].concat(), stop)?;
    let folders = paths_in(&listed).filter(|path| path.as_os_str().as_bytes().ends_with(b"/"));
    Ok(folders.map(|path| without_slash(folder, path)).filter(|path| is_build_output(path)).collect())
}

fn expected<'p>(
    git: &Git,
    folder: &Path,
    projects: impl Iterator<Item = &'p Path>,
    stop: Stop,
) -> io::Result<BTreeSet<PathBuf>> {
    let mut question = Vec::new();
    // Git refuses a path that leads through a link.
    for project in projects.filter(|project| project.canonicalize().is_ok_and(|real| real == *project)) {
        let names =
            EXPECTED.iter().filter(|(manifest, _)| project.join(manifest).exists()).flat_map(|(_, names)| *names);
        for path in names.map(|name| project.join(name)).filter(|path| path.symlink_metadata().is_err()) {
            question.extend([path.as_os_str().as_bytes(), b"/\0"].concat());
        }
    }
    if question.is_empty() {
        return Ok(BTreeSet::new());
    }
    let ignored = git.matches(folder, &["check-ignore", "--no-index", "--stdin", "-z"], &question, stop)?;
    Ok(paths_in(&ignored).map(|path| without_slash(folder, path)).collect())
}

fn without_slash(folder: &Path, path: &Path) -> PathBuf {
    folder.join(path).components().collect()
}

/// The output of `git ls-files -z`.
pub fn list_files(git: &Git, folder: &Path, args: &[&str], stop: Stop) -> io::Result<Vec<u8>> {
    let mut command = vec!["ls-files", "-z"];
    if Repository::find(folder)?.is_some_and(|found| found.git_folder.join("info/sparse-checkout").exists()) {
        // Expanding a sparse index writes objects. The flag is new in git 2.35.
        command.push("--sparse");
    }
    git.output(folder, &[&command, args].concat(), b"", stop)
}

/// The paths in git's `-z` output.
pub fn paths_in(output: &[u8]) -> impl Iterator<Item = &Path> {
    output.split(|&byte| byte == 0).filter(|path| !path.is_empty()).map(|path| Path::new(OsStr::from_bytes(path)))
}
