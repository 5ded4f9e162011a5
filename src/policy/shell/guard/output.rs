//! What a few commands are known to print, since scripts build paths and code from them.

use std::path::Path;

use super::super::expand::{Arg, SOME_FILE};
use super::super::flags::{Parsed, is_among};
use super::super::syntax::{RedirectKind, Script, Step, Word};
use super::super::world::World;
use super::super::{Judge, Judged};

/// Programs that pass on some of their input's lines.
const FILTERS: &str = "grep head sort tail uniq";

/// Flags that make a search print the names of files.
const NAMES_ONLY: &str = "-l -L --files --files-with-matches --name-only";

impl Judge<'_> {
    /// The value of `$(script)`, or one that leads to the same folder.
    pub fn foreseen_output(&self, script: &Script, world: &World) -> Judged<Option<String>> {
        let Some((step, filters)) = script.split_first() else { return Ok(None) };
        let only_selects =
            |step: &Step| step.words.first().and_then(Word::bare).is_some_and(|name| is_among(name, FILTERS));
        if self.read_only || step.block.is_some() || !filters.iter().all(only_selects) {
            return Ok(None);
        }
        let args = self.expand_all(&step.words, world)?;
        let texts: Vec<&str> = args.iter().map(|arg| arg.text.as_str()).collect();
        let text_of = |path: &Path| path.to_str().map(str::to_owned);
        let last_name = |path: &str| path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
        Ok(match texts.as_slice() {
            ["ls" | "find" | "grep" | "rg", ..] | ["git", "ls-files" | "grep" | "diff", ..] => {
                let stays = |arg: &Arg| world.place(arg).is_ok_and(|place| place.real.starts_with(&self.policy.cwd));
                let shows_names = is_among(texts[0], "ls find")
                    || texts.contains(&"ls-files")
                    || Parsed::new(&args, &[]).has(NAMES_ONLY);
                (shows_names && args.iter().all(stays)).then(|| SOME_FILE.to_owned())
            }
            _ if !filters.is_empty() => None,
            ["pwd"] => world.variable("PWD").map(str::to_owned),
            ["git", "rev-parse", "--show-toplevel"] => world
                .real_folder()
                .and_then(|folder| folder.ancestors().find(|top| top.join(".git").exists()))
                .and_then(text_of),
            ["basename", _] | ["basename", _, _] if args[1].known().is_none() => Some(SOME_FILE.to_owned()),
            ["basename", path] => Some(last_name(path)),
            ["basename", path, end] if !path.starts_with('-') => {
                let name = last_name(path);
                Some(name.strip_suffix(end).unwrap_or(&name).to_owned())
            }
            ["dirname", path] if args[1].known().is_some() => match Path::new(path).parent() {
                Some(folder) if folder.as_os_str().is_empty() => Some(".".to_owned()),
                folder => folder.and_then(text_of),
            },
            ["mktemp", template] | ["mktemp", "-d", template] if !template.starts_with('-') => {
                Some((*template).to_owned())
            }
            // Only the date's digits differ from the format.
            ["date", format] | ["date", "-u", format] => format.strip_prefix('+').map(|format| {
                let mut pieces = format.split('%');
                let start = pieces.next().unwrap_or_default().to_owned();
                pieces.fold(start, |date, piece| date + "0" + piece.get(1..).unwrap_or_default())
            }),
            _ => None,
        })
    }

    /// What `echo text |` or `cat <<EOF |` gives the next command.
    pub fn piped_text(&self, step: &Step, world: &World) -> Judged<Option<Arg>> {
        let Some((name, words)) = step.words.split_first().filter(|_| !self.read_only && step.block.is_none()) else {
            return Ok(None);
        };
        match (name.bare(), step.redirects.as_slice()) {
            (Some("cat"), [text]) if words.is_empty() && text.kind == RedirectKind::Text && text.is_input => {
                self.expand_whole(&text.target, world).map(Some)
            }
            (Some("echo"), []) => {
                let args = self.expand_all(words, world)?;
                let is_plain = args.iter().all(|arg| arg.known().is_some())
                    && args.first().is_some_and(|first| !first.text.starts_with('-'));
                Ok(is_plain.then(|| super::joined(&args)))
            }
            _ => Ok(None),
        }
    }
}
