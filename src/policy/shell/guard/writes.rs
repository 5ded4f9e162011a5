//! The files that well-known programs write or remove.

use std::path::Path;

use super::super::expand::{Arg, SOME_FILE};
use super::super::flags::{Parsed, is_among};
use super::super::world::World;
use super::super::{Judge, Judged};
use super::Call;
use crate::policy::{globs, quote};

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

impl Judge<'_> {
    pub(super) fn check_writes(&self, call: Call) -> Judged {
        let world = call.world;
        let write = |file: &Arg| self.check_file_written(file, world);
        match (call.program, call.rest()) {
            ("dd", args) => {
                return args
                    .iter()
                    .filter_map(|arg| arg.text.strip_prefix("of="))
                    .try_for_each(|file| write(&Arg::new(file)));
            }
            ("zip", args) => return Parsed::new(args, &[]).operands.into_iter().take(1).try_for_each(write),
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
            ("tar", Some(first)) if !first.text.starts_with('-') => first.text.insert(0, '-'),
            ("chmod", _) => args
                .iter_mut()
                .filter(|arg| is_among(&arg.text, "-r -w -x -rw -wx -rx -rwx"))
                .for_each(|mode| mode.text.insert(0, 'a')),
            _ => {}
        }
        let parsed = Parsed::new(&args, &[flags]);
        let mut operands = parsed.operands.iter().copied();
        match effect {
            Writes(_) if flags.contains("--stdout") && parsed.has("-c -l -t --stdout --list --test") => Ok(()),
            Writes(skipped) => operands.skip(if parsed.has("--reference") { 0 } else { skipped }).try_for_each(write),
            WritesFlagged(names) => {
                if call.program == "curl" && parsed.has("-O --remote-name --output-dir") {
                    self.check_folder_filled(parsed.values("--output-dir").last(), world)?;
                }
                parsed.values(names).try_for_each(write)
            }
            MakesFolders => operands.try_for_each(|folder| self.check_folder_made(folder, world)),
            Copies if call.program == "install" && parsed.has("-d") => {
                operands.try_for_each(|folder| self.check_folder_made(folder, world))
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
                _ => self.check_folder_filled(parsed.values(names).last(), world),
            },
        }
    }

    /// The value of `--output` may be a format rather than a file, so only one that leaves the work folder counts.
    fn check_unknown_writer(&self, call: Call) -> Judged {
        if !call.rest().iter().any(|arg| arg.text.starts_with("--")) {
            return Ok(());
        }
        let parsed = Parsed::new(call.rest(), &[OUTPUT_FLAGS]);
        let outputs = parsed.flags.iter().filter(|flag| flag.is_listed).filter_map(|flag| flag.value.as_ref());
        let rewritten = if parsed.has("--write --fix --in-place") { &parsed.operands[..] } else { &[] };
        let leaves = |path: &&Arg| call.world.place(path).is_ok_and(|place| !place.real.starts_with(&self.policy.cwd));
        outputs
            .chain(rewritten.iter().copied())
            .filter(leaves)
            .try_for_each(|path| self.check_file_written(path, call.world))
    }

    pub fn check_file_written(&self, file: &Arg, world: &World) -> Judged {
        match file.text.split_once(SOME_FILE) {
            Some((start, after)) if !after.contains("..") => {
                let folder = &start[..start.rfind('/').map_or(0, |slash| slash + 1)];
                self.check_folder_filled(Some(&Arg::new(folder)), world)
            }
            _ if file.text == "-" || self.is_stream(file) => Ok(()),
            _ => {
                let place = world.place(file)?;
                let scope = &self.policy.scope;
                self.policy.check_change(&place, |path| {
                    if place.real.is_dir() { scope.contains_all_in(path) } else { scope.contains(path) }
                })
            }
        }
    }

    /// `None` is the current folder.
    pub(super) fn check_folder_filled(&self, folder: Option<&Arg>, world: &World) -> Judged {
        let here = Arg::new(".");
        let place = world.place(folder.filter(|folder| !folder.text.is_empty()).unwrap_or(&here))?;
        self.policy.check_change(&place, |path| self.policy.scope.contains_all_in(path))
    }

    fn check_folder_made(&self, folder: &Arg, world: &World) -> Judged {
        if folder.text.contains(SOME_FILE) {
            return self.check_file_written(folder, world);
        }
        self.policy.check_change(&world.place(folder)?, |path| self.policy.scope.reaches_into(path))
    }

    /// A removal must name what it removes: not the work folder, all that is in it, or what a search will find there.
    fn check_removed(&self, path: &Arg, call: Call) -> Judged {
        let too_broad = |what: &str| call.refused(&format!("removing {what} is too broad. Name each path to remove."));
        let searched = path.text.split_once(SOME_FILE).map(|(folder, _)| Arg::new(folder));
        let path = match &searched {
            Some(folder) if folder.text.is_empty() => return too_broad("files that are known only once it runs"),
            Some(folder) => folder,
            None => path,
        };
        let mut place = call.world.place(path)?;
        if place.real == self.policy.cwd {
            return too_broad("from the whole work folder");
        }
        if let Some(pattern) = &path.pattern {
            let (folder, wildcards) = globs::split_fixed(pattern);
            let mut outside_brackets = wildcards.split('[').map(|piece| piece.rsplit(']').next().unwrap_or(piece));
            let names_nothing = !outside_brackets.any(|piece| piece.contains(char::is_alphanumeric));
            if names_nothing && call.world.place(&Arg::new(folder.replace('\\', "")))?.real == self.policy.cwd {
                return too_broad(&quote(pattern));
            }
        }
        // Removing a link leaves its target alone, unless a closing slash leads through it.
        if let Some((folder, name)) = Path::new(&path.text).parent().zip(Path::new(&path.text).file_name())
            && !path.text.ends_with(['/', '.'])
        {
            place.real = call.world.place(&Arg::new(folder.to_string_lossy()))?.real.join(name);
        }
        let is_folder = place.real.symlink_metadata().is_ok_and(|found| found.is_dir());
        let scope = &self.policy.scope;
        self.policy.check_change(&place, |path| {
            (searched.is_some() || scope.contains(path)) && (!is_folder || scope.contains_all_in(path))
        })
    }

    fn check_transfer(&self, effect: Effect, parsed: &Parsed, call: Call) -> Judged {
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
        let is_folder = |path: &Arg| call.world.place(path).is_ok_and(|place| place.real.is_dir());
        let goes_inside = (is_folder(target) || target.text.ends_with('/') || sources.len() > 1)
            && !parsed.has("-T --no-target-directory");
        let links = matches!(effect, Links) || (call.program == "cp" && parsed.has("-l -s --link --symbolic-link"));
        for source in sources {
            let name = source.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let written = if goes_inside { Arg::new(format!("{}/{name}", target.text)) } else { target.clone() };
            if is_folder(source) && !links {
                self.check_folder_filled(Some(&written), call.world)?;
            } else {
                self.check_file_written(&written, call.world)?;
            }
            if matches!(effect, Moves) {
                self.check_removed(source, call)?;
            } else if links {
                // A link is a way to write its target, later in the same script.
                let beside = Path::new(&written.text).parent().filter(|_| parsed.has("-s --symbolic"));
                let target = beside.unwrap_or(Path::new("")).join(&source.text);
                self.check_file_written(&Arg::new(target.to_string_lossy()), call.world)?;
            } else if let Ok(place) = call.world.place(source)
                && !self.is_stream(source)
            {
                self.policy.check_read(&place)?;
            }
        }
        Ok(())
    }
}
