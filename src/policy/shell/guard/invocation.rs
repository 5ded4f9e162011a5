//! One command, once its name is known.

use crate::policy::shell::arg::{Arg, shown};
use crate::policy::shell::flags::is_among;
use crate::policy::shell::state::ShellState;
use crate::policy::shell::walk::ShellContext;
use crate::policy::{Judged, paths};

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    /// Without its folder or version, in lower case.
    pub program: &'a str,
    /// The name as written comes first.
    pub args: &'a [Arg],
    pub state: &'a ShellState,
    pub context: ShellContext<'a>,
}

impl<'a> Invocation<'a> {
    pub fn rest(&self) -> &'a [Arg] {
        &self.args[1..]
    }

    pub fn refused<T>(&self, why: &str) -> Judged<T> {
        Err(format!("{} is not allowed: {why}", shown(self.args)))
    }
}

/// `/usr/bin/Python3.12` is `python`, and a link to git is `git`. `None` if only running can tell.
pub fn program_name(name: &Arg, state: &ShellState) -> Judged<Option<String>> {
    let Some(mut program) = name.file_name().known().map(paths::fold) else { return Ok(None) };
    if name.text.contains('/')
        && let Some(file) = state.resolve_if_path(name)?
    {
        let linked = paths::fold(&file.real.file_name().unwrap_or_default().to_string_lossy());
        if is_among(&linked, "git gh rm bash") {
            program = linked;
        }
    }
    Ok(Some(match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        unversioned @ ("python" | "pip" | "perl" | "ruby" | "php" | "lua") => unversioned.to_owned(),
        _ => program,
    }))
}
