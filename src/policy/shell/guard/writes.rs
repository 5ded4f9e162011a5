//! The files that well-known programs write or remove.

use std::path::Path;

use super::invocation::Invocation;
use super::{ShellGuard, is_stream};
use crate::policy::access::ResolvedPath;
use crate::policy::shell::arg::{Arg, Gap, Unknown};
use crate::policy::shell::flags::{ParsedArgs, is_among};
use crate::policy::shell::state::ShellState;
use crate::policy::{Judged, globs, paths, quote};

/// What many programs call the place that they write to.
const OUTPUT_FLAGS: &str = "--out= --outdir= --outDir= --out-dir= --outfile= --outFile= --out-file= --output= \
    --output-dir= --output-file= --target-dir=";

#[derive(Clone, Copy)]
enum Effect {
    /// Writes its operands, after skipping so many.
    Writes(usize),
    /// Writes only the files that these flags name.
    WritesFlagged(&'static str),
    MakesFolders,
    Removes,
    Copies,
    Moves,
    Links,
    /// With `-i`, rewrites the operands after its script.
    EditsInPlace,
    /// Writes whatever it likes under the current folder, or under the one that these flags name.
    Fills(&'static str),
}

use Effect::*;

/// Programs, what they do, and their flags that take a value or matter here.
#[rustfmt::skip]
const WRITERS: &[(&str, Effect, &str)] = &[
    ("tee mkfifo sponge", Writes(0), ""),
    ("touch", Writes(0), "-drt= --date= --reference="),
    ("truncate", Writes(0), "-rs= --reference= --size="),
    ("gzip gunzip bzip2 bunzip2 xz unxz", Writes(0), "-S= --stdout --list --test"),
    ("chmod chown chgrp", Writes(1), "--reference="),
    ("uniq", Writes(1), "-fsw="),
    ("split", Writes(1), "-abCln="),
    ("venv virtualenv", MakesFolders, "-p= --prompt= --python="),
    ("mkdir", MakesFolders, "-m= --mode="),
    ("rm rmdir unlink rimraf trash", Removes, ""),
    ("shred", Removes, "-ns="),
    ("cp", Copies, "-St= --suffix= --target-directory= --no-target-directory --link --symbolic-link"),
    ("install", Copies, "-gmot= --group= --mode= --owner= --target-directory="),
    ("scp", Copies, "-iFoP="),
    ("rsync", Copies, "-ef= --exclude= --filter= --include="),
    ("mv", Moves, "-St= --suffix= --target-directory= --no-target-directory"),
    ("ln link", Links, "-St= --suffix= --target-directory= --symbolic"),
    ("sed gsed", EditsInPlace, "-efl= -iI? --expression= --file= --in-place?"),
    ("perl ruby", EditsInPlace, "-eE= -iIMmr?"),
    ("sort", WritesFlagged("-o --output"), "-koStT= --output="),
    ("curl", WritesFlagged("-o --output -D --dump-header -c --cookie-jar"),
        "-AbcdDeFHmoTuwxX= --output= --dump-header= --cookie-jar= --output-dir="),
    ("cc c++ gcc g++ clang clang++ rustc pandoc", WritesFlagged("-o"), "-o= -DfIlLmOWsg?"),
    ("wget", Fills("-P --directory-prefix"), "-OoP= --output-document= --directory-prefix="),
    ("tar", Fills("-C --directory"), "-CfTX= --directory= --file= --extract --get --create"),
    ("unzip", Fills("-d"), "-d="),
    ("patch", Fills("-d --directory"), "-diop= --directory= --input= --output="),
];

pub fn is_writer(program: &str) -> bool {
    WRITERS.iter().any(|(names, ..)| is_among(program, names))
}

impl ShellGuard<'_> {
    pub(super) fn check_writes(&self, call: Invocation) -> Judged {
        let state = call.state;
        let write = |file: &Arg| self.check_file_written(file, state);
        match (call.program, call.rest()) {
            ("dd", args) => {
                return args.iter().filter_map(|arg| arg.strip_prefix("of=")).try_for_each(|file| write(&file));
            }
            ("zip", args) => return ParsedArgs::new(args, &[]).operands.into_iter().take(1).try_for_each(write),
            ("go", args) => {
                return args.windows(2).filter(|pair| pair[0].text == "-o").try_for_each(|pair| write(&pair[1]));
            }
            _ => {}
        }
        let Some(&(_, effect, flags)) = WRITERS.iter().find(|(names, ..)| is_among(call.program, names)) else {
            return self.check_unknown_writer(call);
        };
        let mut args = call.rest().to_vec();
        match (call.program, args.first_mut()) {
            // `tar xf a.tar` is `tar -xf a.tar`, and the `-x` of `chmod -x` is a mode.
            ("tar", Some(first)) if !first.text.starts_with('-') => *first = Arg::join([&Arg::new("-"), &*first], ""),
            ("chmod", _) => args
                .iter_mut()
                .filter(|arg| is_among(&arg.text, "-r -w -x -rw -wx -rx -rwx"))
                .for_each(|mode| mode.text.insert(0, 'a')),
            _ => {}
        }
        let parsed = ParsedArgs::new(&args, &[flags]);
        let mut operands = parsed.operands.iter().copied();
        match effect {
            Writes(_) if flags.contains("--stdout") && parsed.has("-c -l -t --stdout --list --test") => Ok(()),
            Writes(skipped) => operands.skip(if parsed.has("--reference") { 0 } else { skipped }).try_for_each(write),
            WritesFlagged(names) => {
                if call.program == "curl" && parsed.has("-O --remote-name --output-dir") {
                    self.check_folder_filled(parsed.values("--output-dir").last(), state)?;
                }
                parsed.values(names).try_for_each(write)
            }
            MakesFolders => operands.try_for_each(|folder| self.check_folder_made(folder, state)),
            Copies if call.program == "install" && parsed.has("-d") => {
                operands.try_for_each(|folder| self.check_folder_made(folder, state))
            }
            Removes => operands.try_for_each(|path| self.check_removed(path, call)),
            Copies | Moves | Links => self.check_transfer(effect, &parsed, call),
            EditsInPlace if parsed.has("-i --in-place") || (call.program == "sed" && parsed.has("-I")) => {
                // BSD sed takes `-i ''` for "no backup".
                let script = usize::from(!parsed.has("-e -f --expression --file") || parsed.operands.is_empty());
                operands.filter(|arg| !arg.text.is_empty()).skip(script).try_for_each(write)
            }
            EditsInPlace => Ok(()),
            Fills(names) => match call.program {
                "tar" if parsed.has("-c -r -u --create") => parsed.values("-f --file").try_for_each(write),
                "tar" if !parsed.has("-x --extract --get") || parsed.has("-O") => Ok(()),
                "unzip" if parsed.has("-l -p -t -v") => Ok(()),
                "patch" if parsed.has("--dry-run") => Ok(()),
                "patch" if !parsed.operands.is_empty() => {
                    operands.take(1).chain(parsed.values("-o --output")).try_for_each(write)
                }
                "wget" if parsed.has("-O --output-document") => {
                    parsed.values("-O --output-document").try_for_each(write)
                }
                _ => self.check_folder_filled(parsed.values(names).last(), state),
            },
        }
    }

    /// The value of `--output` may be a format rather than a file, so only one that leaves the work folder counts.
    fn check_unknown_writer(&self, call: Invocation) -> Judged {
        if !call.rest().iter().any(|arg| arg.text.starts_with("--")) {
            return Ok(());
        }
        let parsed = ParsedArgs::new(call.rest(), &[OUTPUT_FLAGS]);
        let outputs = parsed.flags.iter().filter(|flag| flag.is_listed).filter_map(|flag| flag.value.as_ref());
        let rewritten = if parsed.has("--write --fix --in-place") { &parsed.operands[..] } else { &[] };
        for path in outputs.chain(rewritten.iter().copied()) {
            if call.state.resolve_if_path(path)?.is_some_and(|file| !file.real.starts_with(&self.policy.cwd)) {
                self.check_file_written(path, call.state)?;
            }
        }
        Ok(())
    }

    /// After a `cd` that cannot be followed, a path is judged from the work folder. The kernel holds the real one.
    fn resolve_written<'arg>(&self, path: &'arg Arg, state: &ShellState) -> Judged<ResolvedPath<'arg>> {
        match (path.known(), state.real_folder()) {
            (Some(text), None) => ResolvedPath::find(&self.policy.cwd, text),
            _ => state.resolve(path),
        }
    }

    pub(super) fn check_file_written(&self, file: &Arg, state: &ShellState) -> Judged {
        if file.text == "-" || is_stream(file) {
            return Ok(());
        }
        if let Some(gap) = supplied_part(file) {
            // What the script spells out after the gap may still be a secret or protected name.
            self.policy.check_change(&self.resolve_written(&Arg::new(&file.text), state)?, |_| true)?;
            let folder = &gap.before[..gap.before.rfind('/').map_or(0, |slash| slash + 1)];
            return self.check_folder_filled(Some(&Arg::new(folder)), state);
        }
        let place = self.resolve_written(file, state)?;
        let scope = &self.policy.scope;
        self.policy.check_change(&place, |path| {
            if paths::may_be_folder(&place.real) { scope.contains_all_in(path) } else { scope.contains(path) }
        })
    }

    /// `None` is the current folder.
    pub(super) fn check_folder_filled(&self, folder: Option<&Arg>, state: &ShellState) -> Judged {
        let here = Arg::new(".");
        let folder = folder.filter(|folder| !folder.text.is_empty()).unwrap_or(&here);
        if supplied_part(folder).is_some() {
            return self.check_file_written(folder, state);
        }
        self.policy.check_change(&self.resolve_written(folder, state)?, |path| self.policy.scope.contains_all_in(path))
    }

    fn check_folder_made(&self, folder: &Arg, state: &ShellState) -> Judged {
        if folder.known().is_none() {
            return self.check_file_written(folder, state);
        }
        self.policy.check_change(&self.resolve_written(folder, state)?, |path| self.policy.scope.reaches_into(path))
    }

    /// A removal must name what it removes: not the work folder, all that is in it, or what a search will find there.
    fn check_removed(&self, path: &Arg, call: Invocation) -> Judged {
        let too_broad = |what: &str| call.refused(&format!("removing {what} is too broad. Name each path to remove."));
        let searched = match supplied_part(path) {
            // As in `rm -r "$(git rev-parse --show-toplevel)/build"`.
            Some(Gap { kind: Unknown::Output, after, .. })
                if after.contains('/') && is_plain_name(&path.file_name()) =>
            {
                return self.check_file_written(path, call.state);
            }
            Some(Gap { before: "", .. }) => return too_broad("files that are known only once it runs"),
            Some(gap) => Some(Arg::new(gap.before)),
            None => None,
        };
        let path = searched.as_ref().unwrap_or(path);
        // Whether a folder holds all of the work folder, or is all of one of `writePaths`.
        let is_root = |real: &Path| {
            let is_whole =
                self.policy.cwd.starts_with(real) || self.policy.write_paths().iter().any(|root| root == real);
            is_whole || (real == self.policy.temp_folder && searched.is_none())
        };
        let mut place = self.resolve_written(path, call.state)?;
        if is_root(&place.real) {
            return too_broad(&format!("all of {}", quote(&place.real.to_string_lossy())));
        }
        // Where the folder is not known, no wildcard has been matched.
        if let Some(pattern) = path.pattern.as_ref().or(call.state.real_folder().is_none().then_some(&path.text)) {
            let (folder, wildcards) = globs::split_fixed(pattern);
            let mut outside_brackets = wildcards.split('[').map(|piece| piece.rsplit(']').next().unwrap_or(piece));
            let names_nothing = !outside_brackets.any(|piece| piece.contains(char::is_alphanumeric));
            let folder = Arg::new(globs::unescape(folder));
            let folder = self.resolve_written(&folder, call.state)?.real;
            if !wildcards.is_empty() && names_nothing && is_root(&folder) && !self.policy.is_temporary(&folder) {
                return too_broad(&quote(pattern));
            }
        }
        // Removing a link leaves its target alone, unless a closing slash leads through it.
        if let Some((folder, name)) = Path::new(&path.text).parent().zip(Path::new(&path.text).file_name())
            && !path.text.ends_with(['/', '.'])
        {
            place.real = self.resolve_written(&Arg::new(folder.to_string_lossy()), call.state)?.real.join(name);
        }
        let is_folder = !place.real.is_symlink() && paths::may_be_folder(&place.real);
        let scope = &self.policy.scope;
        self.policy.check_change(&place, |path| {
            (searched.is_some() || scope.contains(path)) && (!is_folder || scope.contains_all_in(path))
        })
    }

    fn check_transfer(&self, effect: Effect, parsed: &ParsedArgs, call: Invocation) -> Judged {
        let here = Arg::new(".");
        let (target, sources) = match (parsed.values("-t --target-directory").last(), parsed.operands.as_slice()) {
            (Some(folder), sources) => (folder, sources),
            (None, sources @ [_]) if matches!(effect, Links) => (&here, sources),
            (None, [sources @ .., last]) => (*last, sources),
            (None, []) => return Ok(()),
        };
        if is_among(call.program, "rsync scp") {
            if target.text.contains(':') {
                return call.refused("it writes to another machine.");
            }
            if parsed.flags.iter().any(|flag| flag.name.starts_with("--del")) {
                self.check_removed(target, call)?;
            }
        }
        let is_folder = |path: &Arg| {
            call.state.resolve_if_path(path).map(|place| place.is_some_and(|place| paths::may_be_folder(&place.real)))
        };
        let goes_inside = (is_folder(target)? || target.text.ends_with('/') || sources.len() > 1)
            && !parsed.has("-T --no-target-directory");
        let links = matches!(effect, Links) || (call.program == "cp" && parsed.has("-l -s --link --symbolic-link"));
        for source in sources {
            // A name that only running can tell still lands inside the folder.
            let name = Some(source.file_name()).filter(|name| !name.is_wholly_unknown());
            let name = name.unwrap_or_else(|| Arg::unknown(Unknown::FoundFile));
            let written = if goes_inside { Arg::join([target, &name], "/") } else { target.clone() };
            if is_folder(source)? && !links {
                self.check_folder_filled(Some(&written), call.state)?;
            } else {
                self.check_file_written(&written, call.state)?;
            }
            if matches!(effect, Moves) {
                self.check_removed(source, call)?;
            } else if links {
                // A link is a way to write its target, later in the same script.
                let is_relative = parsed.has("-s --symbolic") && !source.text.starts_with('/');
                let beside =
                    written.text.trim_end_matches('/').rfind('/').filter(|_| is_relative).map_or(0, |slash| slash + 1);
                self.check_file_written(&Arg::join([&written.slice(0..beside), source], ""), call.state)?;
            } else {
                self.check_file_read(source, call.state)?;
            }
        }
        Ok(())
    }
}

/// The first gap of `path`, if a command fills it. Such a path is taken to lie under the folder before the gap. A
/// variable that the script did not set is different: it may well be empty.
fn supplied_part(path: &Arg) -> Option<Gap<'_>> {
    path.first_gap().filter(|gap| gap.kind != Unknown::Text && !gap.after.contains(".."))
}

fn is_plain_name(name: &Arg) -> bool {
    name.known().is_some_and(|name| name.contains(char::is_alphanumeric) && !globs::has_wildcard(name))
}
