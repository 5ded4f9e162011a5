//! The parts of sed, awk, jq and printf that only turn input into output.

use crate::policy::shell::programs::Language;

pub fn is_harmless(language: Language, script: &str) -> bool {
    match language {
        Language::Sed => is_harmless_sed(script),
        Language::Awk => is_harmless_awk(script),
        Language::Jq => is_harmless_jq(script),
    }
}

/// Addresses with `s`, `y` or a command that takes no argument. The rest of sed can read files, write them and run commands.
fn is_harmless_sed(script: &str) -> bool {
    let mut rest = script;
    while let Some(after) = sed_command(rest) {
        if after.is_empty() {
            return true;
        }
        rest = after;
    }
    false
}

/// What follows the first command of `script`.
fn sed_command(script: &str) -> Option<&str> {
    let mut rest = script;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || " ,$+~!{};\n".contains(c));
        let Some(pattern) = rest.strip_prefix('/') else { break };
        rest = past_delimiter(pattern, '/', true)?;
        rest = rest.strip_prefix('I').unwrap_or(rest);
    }
    let mut characters = rest.chars();
    rest = match characters.next() {
        None | Some('p' | 'P' | 'd' | 'D' | 'n' | 'N' | 'g' | 'G' | 'h' | 'H' | 'x' | 'l' | 'q' | '=') => {
            characters.as_str()
        }
        Some('y') => {
            let lists = characters.as_str().strip_prefix('/')?;
            let rest = past_delimiter(past_delimiter(lists, '/', false)?, '/', false)?;
            Some(rest).filter(|rest| !lists[..lists.len() - rest.len()].contains('['))?
        }
        Some('s') => {
            let delimiter = characters.next().filter(|delimiter| "/|#,:@!%".contains(*delimiter))?;
            let flags = past_delimiter(past_delimiter(characters.as_str(), delimiter, true)?, delimiter, false)?;
            flags.trim_start_matches(|flag: char| flag.is_ascii_digit() || "gpiI".contains(flag))
        }
        Some(_) => return None,
    };
    Some(rest.trim_start_matches(' ')).filter(|rest| rest.is_empty() || rest.starts_with([';', '}', '\n']))
}

/// Versions of sed disagree on a delimiter inside brackets, so none may stand there.
fn past_delimiter(text: &str, delimiter: char, is_regex: bool) -> Option<&str> {
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '\n' => return None,
            '\\' => drop(characters.next().filter(|escaped| *escaped != '\n')?),
            '[' if is_regex => {
                let inside = characters.as_str();
                let mut rest = inside.strip_prefix('^').unwrap_or(inside);
                rest = rest.strip_prefix(']').unwrap_or(rest);
                while !rest.starts_with(']') {
                    rest = match rest.strip_prefix("[:") {
                        Some(class) => class.trim_start_matches(|c: char| c.is_ascii_lowercase()).strip_prefix(":]")?,
                        None => rest.strip_prefix(|c| c != '[' && c != '\n')?,
                    };
                }
                let members = &inside[..inside.len() - rest.len()];
                if members.contains(delimiter) || members.ends_with('\\') {
                    return None;
                }
                characters = rest[1..].chars();
            }
            character if character == delimiter => return Some(characters.as_str()),
            _ => {}
        }
    }
}

/// `>` and `|` redirect only in a `print` or `printf` statement; elsewhere, they compare.
fn is_harmless_awk(script: &str) -> bool {
    const REACH_OUT: [&str; 8] = ["system", "getline", "ENVIRON", "ARGV", "SYMTAB", "PROCINFO", "extension", "@"];
    let (code, unsure) = awk_code(script);
    let redirects = |statement: &str| {
        statement.split_once("print").is_some_and(|(_, after)| after.replace("||", "").contains(['>', '|']))
    };
    let (ended, last) = code.rsplit_once([';', '}']).unwrap_or(("", &code));
    let last = last.to_owned() + unsure;
    !script.contains("\\\n")
        && !ended
            .split([';', '}'])
            .chain([&*last])
            .any(|statement| redirects(statement) || REACH_OUT.iter().any(|word| statement.contains(word)))
}

/// The start of `script` with its strings and regular expressions emptied, and the rest from where that is no longer
/// certain: a `/` that may divide, or a comment.
fn awk_code(script: &str) -> (String, &str) {
    let mut code = String::new();
    let mut rest = script;
    while let Some(at) = rest.find(['"', '/', '#']) {
        code.push_str(&rest[..at]);
        rest = &rest[at..];
        let last = code.trim_end_matches([' ', '\t']).chars().next_back();
        let after = match rest.as_bytes()[0] {
            b'"' => past_delimiter(&rest[1..], '"', false),
            b'/' if last.is_none_or(|last| "{};(,~!&|".contains(last)) => past_delimiter(&rest[1..], '/', true),
            _ => None,
        };
        let Some(after) = after else { return (code, rest) };
        code.push_str("\"\"");
        rest = after;
    }
    (code + rest, "")
}

/// jq can show the environment and load files as modules. After a dot, the same words are only keys.
fn is_harmless_jq(script: &str) -> bool {
    // With no escape or comment, every other piece between quotes is plain text.
    let code =
        script.split('"').step_by(if script.contains(['\\', '#']) { 1 } else { 2 }).collect::<Vec<_>>().join(" ");
    let script = code.as_str();
    let is_name = |c: char| c.is_ascii_alphabetic() || c == '_';
    ["env", "ENV", "import", "include", "modulemeta"].iter().flat_map(|word| script.match_indices(word)).all(
        |(at, word)| {
            let (before, after) = (&script[..at], &script[at + word.len()..]);
            before.ends_with(is_name)
                || after.starts_with(is_name)
                || (before.ends_with('.') && !before.ends_with(".."))
        },
    )
}

/// Bash's `-v` and `%n` assign to a variable, which could be `PATH`.
pub fn is_harmless_printf(format: &str) -> bool {
    let plain = |spec: &str| {
        spec.trim_start_matches(|c: char| c.is_ascii_digit() || "-.".contains(c)).starts_with(['s', 'd', 'f', 'x'])
    };
    !format.starts_with("-v") && format != "--" && format.replace("%%", "").split('%').skip(1).all(plain)
}
