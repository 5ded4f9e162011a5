//! Denied commands in what is not parsed: another language's code, or the arguments of a program that may run them.

use super::invocation::Invocation;
use super::{ShellGuard, gh, git, tables};
use crate::policy::Judged;
use crate::policy::shell::arg::{Arg, shown};
use crate::policy::shell::flags::{ParsedArgs, is_among};

/// Signs that inline code starts programs.
const STARTS_PROGRAMS: &str = "system( subprocess child_process popen os.exec spawn execSync execa Deno.Command Bun.$";

/// Further signs in Perl, Ruby and PHP.
const STARTS_PROGRAMS_TERSELY: &str = "` system exec qx %x";

pub fn starts_programs(interpreter: &str, code: &str) -> bool {
    let has_any = |signs: &str| signs.split(' ').any(|sign| code.contains(sign));
    has_any(STARTS_PROGRAMS) || (is_among(interpreter, "perl ruby php") && has_any(STARTS_PROGRAMS_TERSELY))
}

impl ShellGuard<'_> {
    pub(super) fn check_code(&self, code: &Arg, call: Invocation) -> Judged {
        let is_separator = |c: char| c.is_whitespace() || "'\"`()[]{},;&|=".contains(c);
        self.check_words(&code.text.split(is_separator).filter(|word| !word.is_empty()).collect::<Vec<_>>(), call)
    }

    pub(super) fn check_words(&self, words: &[&str], call: Invocation) -> Judged {
        self.budget.spend(words.len())?;
        for (at, word) in words.iter().enumerate() {
            let program = word.rsplit('/').next().unwrap_or(word);
            let after = &words[at + 1..words.len().min(at + 6)];
            if !is_among(program, "git gh") && tables::verbs_of(tables::INSTALLS, program).is_none() {
                continue;
            }
            let rest: Vec<Arg> = after.iter().copied().map(Arg::new).collect();
            let rest = if program == "git" { ParsedArgs::leading(&rest, &["-Cc="]).tail } else { &rest };
            let Some((verb, others)) = rest.split_first() else { continue };
            let is_denied = match program {
                "git" => {
                    is_among(&verb.text, tables::GIT_CHANGES)
                        && !git::is_ordinary(&verb.text, &others[..others.len().min(1)])
                }
                // A GraphQL query has been cut into words, and cannot be read.
                "gh" => gh::is_group(&verb.text) && !after.contains(&"graphql") && !gh::only_reads(rest),
                _ => tables::has_verb(tables::INSTALLS, program, rest),
            };
            if is_denied && !self.is_lifted(program, rest) {
                let inner = shown(&[Arg::new(program), verb.clone()]);
                return call.refused(&format!("it seems to run {inner}, which is denied."));
            }
        }
        Ok(())
    }
}
