//! The CLI saves long tool output in its config folder, and tells the model to read it there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// How the CLI's notice begins, for its own tools and for MCP tools.
const NOTICES: [&str; 2] = ["<persisted-output>\nOutput too large", "Error: result ("];

/// The files outside the work folder that hold this run's own tool output.
pub struct SavedOutputs {
    paths: HashSet<String>,
    since: SystemTime,
}

impl SavedOutputs {
    pub fn new() -> Self {
        Self { paths: HashSet::new(), since: SystemTime::now() }
    }

    /// Takes in the text of a tool result, and gives the file that it points to, if it does. Only that notice names
    /// the folder, which is not the session's id.
    pub fn note(&mut self, output: &str) -> Option<PathBuf> {
        let notice = NOTICES.iter().find_map(|start| output.strip_prefix(start)?.lines().next())?;
        let path = notice.split_once(" saved to")?.1.trim_matches([':', ' ', '.']);
        self.paths.insert(path.to_owned());
        self.holds(path).then(|| path.into())
    }

    /// Any command can print a notice, so the file must also be where the CLI puts them, and be newer than the run.
    pub fn holds(&self, path: &str) -> bool {
        let is_saved_output = |real: &Path| {
            let is_new = |file: std::fs::Metadata| file.is_file() && file.modified().is_ok_and(|at| at >= self.since);
            real.parent().is_some_and(|folder| folder.ends_with("tool-results")) && real.metadata().is_ok_and(is_new)
        };
        self.paths.contains(path)
            && path.starts_with('/')
            && Path::new(path).canonicalize().is_ok_and(|real| is_saved_output(&real))
    }
}
