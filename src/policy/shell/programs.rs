//! Programs that only inspect, with the flags that are harmless in both their GNU and BSD versions. The allowlist admits
//! exactly these, and the guard learns from them which arguments are files.
//!
//! No listed flag names a file, writes or starts a program, and only grep's `-R` follows links down a tree.

use super::arg::Arg;
use super::flags::{ParsedArgs, is_among};

/// The harmless flags that may stand before git's command.
pub const GIT_GLOBAL_FLAGS: &str = "-P -Cc= --no-pager --no-optional-locks --literal-pathspecs --version";

/// Git commands that show nothing of what a file holds.
pub const GIT_SHOWS_ONLY_NAMES: &str = "check-attr check-ignore ls-files ls-tree status";

pub struct Program {
    names: &'static str,
    pub operands: Operands,
    pub flags: &'static str,
}

#[derive(Clone, Copy)]
pub enum Operands {
    /// Words that name no file.
    Text,
    /// Paths whose names and sizes are shown.
    Paths,
    /// Files whose content is shown.
    Files,
    /// One such file: a second would be written.
    OneFile,
    /// Such files, and no folder, whose files the program would read in turn.
    PlainFiles,
    /// A pattern, and then files or folders.
    Search,
    /// A script, and then files.
    Script(Language),
}

#[derive(Clone, Copy)]
pub enum Language {
    Sed,
    Awk,
    Jq,
}

use Operands::*;

const fn program(names: &'static str, operands: Operands, flags: &'static str) -> Program {
    Program { names, operands, flags }
}

#[rustfmt::skip]
const PROGRAMS: &[Program] = &[
    program("ls", Paths, "-1AaCdFGghiklmnoprRSsTtUuXx --all --almost-all --classify --color? --directory --full-time \
        --group-directories-first --human-readable --recursive --ignore= --reverse --sort= --time-style="),
    program("tree", Paths, "-aCdDfFhinprst -LIP= --dirsfirst --filesfirst --du --gitignore --noreport --prune --charset= --filelimit="),
    program("du", Paths, "-achkmsx -d= --all --apparent-size --exclude= --human-readable --max-depth= --summarize --total"),
    program("df", Paths, "-hHikP"),
    program("stat", Paths, "-ftx -c= --format= --printf="),
    program("realpath readlink", Paths, "-efmnq"),
    program("cat", Files, "-AbeEnsTtuv --number --number-nonblank --show-all --squeeze-blank"),
    program("head tail", Files, "-# -qv -cn= --bytes= --lines= --quiet --verbose"),
    program("wc", Files, "-cLlmw --bytes --chars --lines --max-line-length --words"),
    program("nl", Files, "-bnsvw="),
    program("tac rev", Files, ""),
    program("cut", Files, "-s -bcdf= --characters= --complement --delimiter= --fields= --output-delimiter="),
    program("sort", Files, "-bcdfghMnrsuVz -kt= --human-numeric-sort --ignore-case --key= --numeric-sort --reverse \
        --field-separator= --stable --unique --version-sort"),
    program("uniq", OneFile, "-cdiu -fs= --count --ignore-case --repeated --unique"),
    program("xxd", OneFile, "-p"),
    program("base64 md5", Files, ""),
    program("expand", Files, "-t="),
    program("fmt", Files, "-w="),
    program("join", Files, "-12aejtv="),
    program("comm", Files, "-123"),
    program("paste", Files, "-s -d="),
    program("column", Files, "-tx -cs="),
    program("fold", Files, "-bs -w="),
    program("cmp", Files, "-bls"),
    program("file", Files, "-bhi --brief --mime --mime-encoding --mime-type"),
    program("od", Files, "-abcdox -AjNt="),
    program("hexdump", Files, "-bcCdvx -ns="),
    program("strings", Files, "-a -n="),
    program("cksum md5sum sha1sum sha256sum sha512sum", Files, ""),
    program("shasum", Files, "-a="),
    program("diff", PlainFiles, "-abBciNqsuwy -UW= --brief --color? --ignore-all-space --side-by-side --unified?"),
    program("grep egrep fgrep", Search, "-# -abcEFGHhIiLlnoPqRrsvwxz -ABCem= --after-context= --before-context= --color? \
        --context? --count --extended-regexp --files-with-matches --fixed-strings --ignore-case --invert-match \
        --line-number --max-count= --no-filename --only-matching --quiet --regexp= --with-filename --word-regexp \
        --exclude= --exclude-dir= --files-without-match --include= --line-regexp --no-messages --perl-regexp --text \
        --binary-files= --dereference-recursive --recursive"),
    program("rg", Search, "-cFHIilNnoPqSsUuvwx -ABCegMmTt= --color= --context= --count --files --fixed-strings --glob= \
        --hidden --ignore-case --line-number --max-count= --no-heading --regexp= --type= --files-with-matches \
        --invert-match --max-columns= --max-depth= --multiline --no-filename --no-ignore --only-matching --smart-case \
        --sort= --with-filename --word-regexp --after-context= --before-context= --case-sensitive --column \
        --count-matches --files-without-match --heading --iglob= --json --no-messages --pcre2 --type-not= --vimgrep"),
    program("sed", Script(Language::Sed), "-Enrs -e= --expression= --quiet --regexp-extended"),
    program("awk", Script(Language::Awk), "-Fv="),
    program("jq", Script(Language::Jq), "-aCcejMnRrSs --compact-output --raw-output --slurp --sort-keys --tab \
        --arg== --argjson== --exit-status --indent= --join-output --null-input --raw-input"),
    program("tr", Text, "-cCds"),
    program("basename dirname", Text, "-a -s="),
    program("seq", Text, "-w -s="),
    program("which type", Text, "-a"),
    program("pwd", Text, "-LP"),
    program("uname", Text, "-amnprsv"),
    program("true false : whoami nproc id", Text, ""),
];

pub fn find(name: &str) -> Option<&'static Program> {
    PROGRAMS.iter().find(|program| is_among(name, program.names))
}

impl Program {
    /// Its patterns or scripts, and its files.
    pub fn split<'a>(&self, parsed: &'a ParsedArgs) -> (Vec<&'a Arg>, &'a [&'a Arg]) {
        let by_flag: Vec<_> = parsed.values("-e --regexp --expression").collect();
        match (self.operands, parsed.operands.as_slice()) {
            (Text, all) => (all.to_vec(), &[]),
            (Search | Script(_), [first, files @ ..]) if by_flag.is_empty() && !parsed.has("--files") => {
                (vec![first], files)
            }
            (_, files) => (by_flag, files),
        }
    }
}
