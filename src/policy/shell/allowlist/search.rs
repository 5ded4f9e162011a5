//! `grep -r` and `rg`, which show whatever lies under a folder.

use walkdir::WalkDir;

use super::Allowlist;
use crate::policy::access::ResolvedPath;
use crate::policy::{Judged, paths, quote, quote_path};

const USE_GREP: &str = "Use the Grep tool to search folders: it leaves out secret files.";

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Followed,
    Skipped,
}

impl Allowlist<'_> {
    /// Allows a search if commands cannot see secret files, or a look at all of `folder` finds none.
    pub(super) fn check_searched(&self, folder: &ResolvedPath, links: Links) -> Judged {
        if self.policy.hides_secrets {
            return Ok(());
        }
        let refused = |why: &str| format!("{} {why}. {USE_GREP} Or search a smaller folder.", quote(folder.text));
        for entry in WalkDir::new(&folder.real).follow_links(false) {
            self.budget.spend(1).map_err(|_| refused("holds too many files to check for secret ones"))?;
            let entry = entry.map_err(|_| refused("could not be checked for secret files"))?;
            let name = || quote_path(entry.path().strip_prefix(&folder.real).unwrap_or(entry.path()));
            if self.policy.is_secret_file(entry.path()) {
                return Err(refused(&format!("holds the secret file {}", name())));
            }
            if links == Links::Followed && entry.path_is_symlink() {
                let target = ResolvedPath::find_as(&folder.real, entry.path(), folder.text)?;
                if paths::may_be_folder(&target.real) || self.policy.check_read(&target).is_err() {
                    return Err(refused(&format!("holds the link {}, which `-R` would follow", name())));
                }
            }
        }
        Ok(())
    }
}
