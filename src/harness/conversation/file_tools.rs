//! Deleting and moving files, for an agent that may write but has no shell.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::host_tools::ToolListing;
use crate::fs::if_present;
use crate::policy::{Policy, Verdict};

pub struct FileTool {
    pub name: &'static str,
    description: &'static str,
    /// The fields of its input. Each is a path.
    fields: &'static [&'static str],
    act: fn(&[PathBuf]) -> Result<(), String>,
}

pub const ALL: [FileTool; 2] = [
    FileTool {
        name: "delete_file",
        description: "Deletes one file.",
        fields: &["path"],
        act: |paths| delete(&paths[0]),
    },
    FileTool {
        name: "move_file",
        description: "Moves or renames one file. `to` must not exist.",
        fields: &["from", "to"],
        act: |paths| move_file(&paths[0], &paths[1]),
    },
];

impl FileTool {
    pub fn listing(&self) -> ToolListing<'static> {
        let properties: Map<_, _> =
            self.fields.iter().map(|&name| (name.into(), json!({ "type": "string" }))).collect();
        let input_schema = json!({ "type": "object", "properties": properties, "required": self.fields });
        ToolListing { name: self.name, description: self.description, input_schema }
    }

    /// Gives what to tell the model.
    pub fn run(&self, policy: &Policy, input: &Value) -> Result<String, String> {
        // The gate judged the call some time ago, and this is the moment that counts.
        if let Verdict::Deny(reason) = policy.judge(self.name, input) {
            return Err(reason);
        }
        let path = |field: &&str| policy.cwd().join(input[field].as_str().unwrap_or_default());
        (self.act)(&self.fields.iter().map(path).collect::<Vec<_>>())?;
        Ok("Done.".to_owned())
    }
}

/// A folder may hold what the policy has not judged.
fn check_is_file(path: &Path) -> Result<(), String> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => Err("That is a folder. Name each file in it.".to_owned()),
        Ok(_) => Ok(()),
        Err(error) => Err(format!("The file cannot be found: {error}")),
    }
}

fn delete(path: &Path) -> Result<(), String> {
    check_is_file(path)?;
    fs::remove_file(path).map_err(|error| format!("The file cannot be deleted: {error}"))
}

fn move_file(from: &Path, to: &Path) -> Result<(), String> {
    check_is_file(from)?;
    let cannot_move = |error| format!("The file cannot be moved: {error}");
    if if_present(fs::symlink_metadata(to)).map_err(cannot_move)?.is_some() {
        return Err("`to` exists. Delete it first, if it should go.".to_owned());
    }
    fs::create_dir_all(to.parent().unwrap_or(to)).map_err(cannot_move)?;
    fs::rename(from, to).map_err(cannot_move)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_makes_folders_and_never_overwrites() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::write(path("a"), "a").unwrap();
        fs::write(path("b"), "b").unwrap();
        assert!(move_file(&path("a"), &path("b")).is_err());
        move_file(&path("a"), &path("new/a")).unwrap();
        assert_eq!([fs::read(path("new/a")).unwrap(), fs::read(path("b")).unwrap()], [b"a", b"b"]);
    }

    #[test]
    fn a_folder_is_neither_deleted_nor_moved() {
        let folder = tempfile::tempdir().unwrap();
        assert!(delete(folder.path()).unwrap_err().contains("folder"));
        assert!(move_file(folder.path(), &folder.path().with_extension("moved")).unwrap_err().contains("folder"));
    }

    #[test]
    fn deleting_a_link_leaves_its_target() {
        let folder = tempfile::tempdir().unwrap();
        let (target, link) = (folder.path().join("target"), folder.path().join("link"));
        fs::write(&target, "").unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        delete(&link).unwrap();
        assert!(target.exists() && !link.is_symlink());
    }
}
