//! Denied commands in what is not parsed: another language's code, or the arguments of a program that may run them.

use super::super::expand::{Arg, shown};
use super::super::flags::{Parsed, is_among};
use super::super::{Judge, Judged};
use super::{Call, git, has_verb, rules};

/// Signs that inline code starts programs.
const STARTS_PROGRAMS: &str = "system( subprocess child_process popen os.exec spawn execSync execa Deno.Command Bun.$";

/// Further signs in Perl, Ruby and PHP.
const STARTS_PROGRAMS_TERSELY: &str = "` system exec qx %x";

pub fn starts_programs(interpreter: &str, code: &str) -> bool {
    let has_any = |signs: &str| signs.split(' ').any(|sign| code.contains(sign));
    has_any(STARTS_PROGRAMS) || (is_among(interpreter, "perl ruby php") && has_any(STARTS_PROGRAMS_TERSELY))
}

impl Judge<'_> {
    pub(super) fn check_code(&self, code: &Arg, call: Call) -> Judged {
        let is_separator = |c: char| c.is_whitespace() || "'\"`()[]{},;&|=".contains(c);
        self.check_words(&code.text.split(is_separator).filter(|word| !word.is_empty()).collect::<Vec<_>>(), call)
    }

    pub(super) fn check_words(&self, words: &[&str], call: Call) -> Judged {
        self.budget.spend(words.len())?;
        for (at, word) in words.iter().enumerate() {
            let program = word.rsplit('/').next().unwrap_or(word);
            let after = &words[at + 1..words.len().min(at + 6)];
            if after.is_empty() || (program != "git" && !has_verb(rules::INSTALLS, program, after)) {
                continue;
            }
            let rest: Vec<Arg> = after.iter().copied().map(Arg::new).collect();
            let rest = if program == "git" { Parsed::leading(&rest, &["-Cc="]).tail } else { &rest };
            let Some((verb, others)) = rest.split_first() else { continue };
            let is_denied = match program {
                "git" => {
                    is_among(&verb.text, rules::GIT_CHANGES)
                        && !git::is_ordinary(&verb.text, &others[..others.len().min(1)])
                }
                _ => verb.known().is_some(),
            };
            if is_denied && !self.is_lifted(program, rest) {
                let inner = shown(&[Arg::new(program), verb.clone()]);
                return call.refused(&format!("it seems to run {inner}, which is denied."));
            }
        }
        Ok(())
    }
}
