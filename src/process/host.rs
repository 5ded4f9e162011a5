//! What a child is told about the host.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

pub type Variables = IndexMap<String, String>;

/// Facts about the host process, read in JavaScript on each call. `getenv` would miss a Worker's or a test's changes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostProcess {
    pub exec_path: String,
    pub home: Option<String>,
    pub user: Option<String>,
}

impl HostProcess {
    /// Enough for a Node script to start and find the user's files, and nothing that holds a secret.
    pub fn minimal_env(&self) -> Variables {
        let node_folder = Path::new(&self.exec_path).parent().unwrap_or(Path::new("/"));
        let path = format!("{}:/usr/bin:/bin", node_folder.display());
        [("PATH", Some(path)), ("HOME", self.home.clone()), ("USER", self.user.clone())]
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect()
    }
}
