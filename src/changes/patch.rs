//! A turn's changes as text for `git apply`. Both sides go into a scratch repository, and git writes the diff.

use std::collections::HashMap;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::compare::{Change, Diff, Sides, checked_out};
use super::content::{self, ObjectId};
use super::ignores::Candidate;
use super::quote::naming;
use super::scratch::Scratch;
use super::snapshot::{File, Saved, Status};
use super::tracked::Committed;
use super::walk::{Kind, Stamp};
use super::warning::Warning;
use super::work_tree::Conversion;
use crate::git::{Stop, heed};

/// Of the changed files, before and after together. A JavaScript string ends at about 512 MiB.
const MAX_CONTENT_MIB: u64 = 256;

/// Two commits for `git fast-import`.
#[derive(Default)]
struct Branch {
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Diff<'_> {
    /// It holds what the run could have changed, and nothing that git ignored before the turn or ignores now.
    pub fn patch(&mut self, stop: Stop) -> io::Result<String> {
        if let Some(folder) = self.unreadable.first() {
            return Err(naming(folder, &io::Error::other("the folder cannot be read")));
        }
        let changes = self.changes_for_patch(stop)?;
        let sizes = changes.iter().flat_map(|(_, sides)| sides.iter().flatten().map(|stamp| stamp.size));
        if sizes.sum::<u64>() > MAX_CONTENT_MIB << 20 {
            return Err(io::Error::other(format!("the changed files hold more than {MAX_CONTENT_MIB} MiB")));
        }
        let wanted = changes.iter().filter_map(|(change, _)| Some((change.tree, blob_of(change.before.as_ref()?)?)));
        let blobs = self.read_blobs(wanted, stop)?;

        let (mut text, mut binary) = (Branch::default(), Branch::default());
        let mut filtered = Vec::new();
        for (change, [before, after]) in changes {
            heed(stop)?;
            let named = |error| naming(&change.path, &error);
            let old = change.before.as_ref().filter(|_| before.is_some());
            let new = after.map(|stamp| content::read(&self.site.walk.root.join(&change.path), &stamp));
            let new = new.transpose().map_err(named)?;
            let has_text_after = new.as_deref().is_none_or(is_text);
            let old_content =
                old.map(|file| self.preimage(change, file, has_text_after, &blobs)).transpose().map_err(named)?;
            if old.is_some_and(|file| file.conversion == Conversion::Filter) {
                filtered.push(change.path.clone());
            }
            let branch =
                if has_text_after && old_content.as_deref().is_none_or(is_text) { &mut text } else { &mut binary };
            // In a subfolder, `git apply` skips a path that does not start at the top of the repository.
            let path = self.snapshot.trees[0].path_from_top(&change.path);
            add_file(&mut branch.before, &path, before.zip(old_content))?;
            add_file(&mut branch.after, &path, after.zip(new))?;
        }
        if !filtered.is_empty() {
            self.warnings.push(Warning::Filtered(filtered));
        }
        Ok(self.diff(&text, false, stop)? + &self.diff(&binary, true, stop)?)
    }

    fn changes_for_patch(&self, stop: Stop) -> io::Result<Vec<(&Change, Sides)>> {
        let was_ignored = |change: &Change| change.before.is_some() && change.status.is_ignored();
        let by_run = self.files.iter().filter(|change| change.is_by_run && !was_ignored(change));
        let mut changes: Vec<_> = by_run.filter_map(|change| Some((change, change.visible()?))).collect();
        let untracked =
            changes.iter().filter(|(change, [_, after])| change.status != Status::Tracked && after.is_some());
        let candidates = untracked.map(|(change, _)| (change.tree, Candidate::file(change.path.clone()))).collect();
        let ignored = self.ignored_now(candidates, stop)?;
        changes.retain(|(change, _)| !ignored.contains(&change.path));
        Ok(changes)
    }

    /// What `git apply` will take the file to hold. It first converts a file as `git add` would, but leaves the line
    /// endings of one whose hunks are text with carriage returns.
    fn preimage(
        &self,
        change: &Change,
        file: &File,
        has_text_after: bool,
        blobs: &HashMap<ObjectId, Vec<u8>>,
    ) -> io::Result<Vec<u8>> {
        let blob = blob_of(file).and_then(|blob| blobs.get(&blob));
        let bytes = match file.saved {
            Saved::InGit(_) => checked_out(blob, &file.stamp)?,
            Saved::Copy => content::read(&self.checkpoint.join(&change.path), &file.stamp)?,
            Saved::HashOnly(_) | Saved::Nothing => return Err(io::Error::other("its earlier content was not kept")),
        };
        let is_converted = match file.conversion {
            Conversion::None => false,
            Conversion::LineEndings => !(has_text_after && is_text(&bytes)),
            Conversion::Filter => true,
        };
        Ok(blob.filter(|_| is_converted).cloned().unwrap_or(bytes))
    }

    fn diff(&self, branch: &Branch, is_binary: bool, stop: Stop) -> io::Result<String> {
        if branch.before.is_empty() && branch.after.is_empty() {
            return Ok(String::new());
        }
        let git = self.site.git.as_ref().ok_or_else(|| io::Error::other("git is not on PATH"))?;
        let scratch = Scratch::create(git, &self.site.places, self.snapshot.trees[0].settings.format)?;
        let commit: &[u8] = b"commit refs/heads/main\ncommitter <> 0 +0000\ndata 0\ndeleteall\n";
        let stream = [commit, &branch.before, commit, &branch.after].concat();
        scratch.git.output(scratch.top(), &["fast-import", "--quiet", "--depth=0"], &stream, stop)?;
        // Unlike the attribute `-diff`, this setting also reaches links.
        let binary = format!("diff.default.binary={is_binary}");
        let args = ["-c", &binary, "diff-tree", "-r", "--patch", "--binary", "--no-renames", "main~", "main"];
        Ok(String::from_utf8_lossy(&scratch.git.output(scratch.top(), &args, b"", stop)?).into_owned())
    }
}

/// The blob that git takes the file to match.
fn blob_of(file: &File) -> Option<ObjectId> {
    match (file.saved, file.committed) {
        (Saved::InGit(blob), _) | (_, Committed::Unchanged(blob)) => Some(blob),
        _ => None,
    }
}

/// Whether the bytes survive in a JavaScript string.
fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0) && str::from_utf8(bytes).is_ok()
}

fn add_file(commit: &mut Vec<u8>, path: &Path, file: Option<(Stamp, Vec<u8>)>) -> io::Result<()> {
    let Some((stamp, bytes)) = file else { return Ok(()) };
    let mode = match stamp.kind {
        Kind::Link => "120000",
        Kind::Executable => "100755",
        Kind::File | Kind::Special => "100644",
    };
    // In octal, any byte of a name is safe.
    let quoted: String = path.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    writeln!(commit, "M {mode} inline \"{quoted}\"\ndata {}", bytes.len())?;
    commit.extend(bytes);
    writeln!(commit)
}
