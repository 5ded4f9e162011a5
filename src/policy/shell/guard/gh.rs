//! GitHub's `gh`. What it changes is on a server, where no confinement reaches, so only what is known to read may run.

use super::ShellGuard;
use super::invocation::Invocation;
use crate::policy::Judged;
use crate::policy::shell::arg::Arg;
use crate::policy::shell::flags::{ParsedArgs, is_among};

/// The groups of commands, and those in each that only read. Any other word could be an alias or an extension.
#[rustfmt::skip]
const READING: &[(&str, &str)] = &[
    ("pr", "checks diff list ls status view"),
    ("issue", "list ls status view"),
    ("run", "download list ls view watch"),
    ("release", "download list ls verify verify-asset view"),
    ("repo", "gitignore license list ls view"),
    ("project", "field-list item-list list ls view"),
    ("gist workflow codespace", "list ls view"),
    ("ruleset", "check list ls view"),
    ("config variable", "get list ls"),
    ("alias cache gpg-key label org secret ssh-key", "list ls"),
    ("extension", "list ls search"),
    ("attestation", "download verify"),
    ("auth", "status"),
    ("search", "code commits issues prs repos"),
];

const READING_ALONE: &str = "browse completion help status version";

/// These may stand before the group, or between it and its command.
const GLOBAL_FLAGS: &str = "-h -R= --help --repo= --version";

const API_FLAGS: &str =
    "-FfHpqtX= --cache= --field= --header= --hostname= --input= --jq= --method= --preview= --raw-field= --template=";

impl ShellGuard<'_> {
    pub(super) fn check_gh(&self, call: Invocation) -> Judged {
        if only_reads(call.rest()) || self.is_lifted("gh", &without_global_flags(call.rest())) {
            return Ok(());
        }
        call.refused("only `gh` commands that read may run. Put what you would have posted or changed in your answer.")
    }
}

/// Whether `word` starts a `gh` command, for text in which `gh` may be only a word.
pub fn is_group(word: &str) -> bool {
    word == "api" || READING.iter().any(|(groups, _)| is_among(word, groups))
}

pub fn only_reads(args: &[Arg]) -> bool {
    let args = without_global_flags(args);
    let Some((group, rest)) = args.split_first() else { return true };
    if group.text == "api" {
        return api_only_reads(rest);
    }
    let Some((_, commands)) = READING.iter().find(|(groups, _)| is_among(&group.text, groups)) else {
        return is_among(&group.text, READING_ALONE);
    };
    match rest {
        [] => true,
        [_, flag] if flag.text == "--help" => true,
        [_, flags @ ..] if group.text == "auth" && ParsedArgs::new(flags, &["-h="]).has("-t --show-token") => false,
        [command, ..] => is_among(&command.text, commands),
    }
}

/// An unknown flag stays in place, so that its value is not taken for the command.
fn without_global_flags(args: &[Arg]) -> Vec<Arg> {
    fn skip(args: &[Arg]) -> &[Arg] {
        let parsed = ParsedArgs::leading(args, &[GLOBAL_FLAGS]);
        if parsed.unlisted().is_some() { args } else { parsed.tail }
    }
    match skip(args) {
        [group, rest @ ..] => [std::slice::from_ref(group), skip(rest)].concat(),
        [] => Vec::new(),
    }
}

/// The method is GET, unless one is named or there is a body, which makes it POST.
fn api_only_reads(args: &[Arg]) -> bool {
    let parsed = ParsedArgs::new(args, &[API_FLAGS]);
    if parsed.values("-H --header").any(|header| header.text.to_ascii_lowercase().contains("method-override")) {
        return false;
    }
    let is_method =
        |names: &str| parsed.values("-X --method").all(|method| is_among(&method.text.to_ascii_uppercase(), names));
    if parsed.operands.first().is_some_and(|endpoint| endpoint.file_name().text == "graphql")
        && parsed.operands[0].text.matches('/').count() <= 1
    {
        let fields = parsed.values("-f -F --field --raw-field").filter_map(Arg::as_assignment);
        let mut queries = fields.filter(|(name, _)| *name == "query");
        return is_method("GET POST") && !parsed.has("--input") && queries.all(|(_, query)| is_graphql_query(&query));
    }
    is_method("GET HEAD") && (parsed.has("-X --method") || !parsed.has("-f -F --field --raw-field --input"))
}

/// Whether the document can be seen, and has no `mutation` outside its braces, brackets, strings and comments.
fn is_graphql_query(document: &Arg) -> bool {
    let mut outermost = String::new();
    let mut depth = 0usize;
    let mut characters = document.text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            _ if depth == 0 && document.gap_at(at).is_some() => return false,
            '"' if document.text[at..].starts_with("\"\"\"") => return !document.text.contains("mutation"),
            '"' => {
                while let Some((_, inside)) = characters.next().filter(|(_, inside)| *inside != '"') {
                    if inside == '\\' {
                        characters.next();
                    }
                }
            }
            '#' => drop(characters.find(|(_, inside)| matches!(inside, '\n' | '\r'))),
            '{' | '(' => depth += 1,
            '}' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        outermost.push(if depth == 0 { character } else { ' ' });
    }
    // `@name` is read from a file.
    !document.text.starts_with('@')
        && !outermost.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "mutation")
}
