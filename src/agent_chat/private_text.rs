//! Keeps a message off the command line, where every user of the machine could read it.
//!
//! `agent resume` and `debug send` take their text as an argument. agent-chat is a Node script, so it is started with
//! only the verb and a preload, which reads the other arguments from stdin into `process.argv`. If the preload did
//! not run, the CLI would refuse for want of a name, so nothing wrong can be delivered.

use super::dispatch_error;
use super::names::Pattern;
use crate::error::Result;
use crate::fs::read_start;
use crate::process::{Exec, is_shortage};

const VERB_WORDS: usize = 2;
/// Room for a pnpm shim, which lists `NODE_PATH` twice before it starts Node.
const SCRIPT_START_BYTES: u64 = 32 << 10;

static NODE_LINE: Pattern = Pattern::new(
    r"^#![ \t]*(?:/usr/bin/env[ \t]+(?:-S[ \t]*)?(?:\S+=\S*[ \t]+)*)?(?:\S*/)?node(?:js|-?[0-9]+)?(?:[ \t]|$)",
);
static PNPM_SHIM: Pattern = Pattern::new(
    r#"(?m)\A#!/bin/sh\n(?s:.*)^basedir=\$\(dirname (?s:.*)^ *(?:exec )?(?:node|"[^"]*/node") .*" "\$@"$"#,
);

#[derive(Debug, PartialEq)]
pub enum TextRoute {
    Stdin,
    CommandLine,
}

/// Changes `exec` so that its text goes on stdin, unless the program is known not to be a Node script.
pub fn conceal(exec: &mut Exec, preload: &str) -> Result<TextRoute> {
    let script = exec.program().to_owned();
    let start = read_start(script.as_ref(), SCRIPT_START_BYTES).map_err(|cause| {
        let message = format!("{script} was not started, as it could not be read to keep the text private: {cause}");
        dispatch_error(message).with("retryable", is_shortage(&cause))
    })?;
    let start = String::from_utf8_lossy(&start);
    let first_line = start.lines().next().unwrap_or_default();
    let command = &mut exec.command;

    let mut before_verb = Vec::new();
    if NODE_LINE.matches(first_line) {
        let mut words = interpreter_words(first_line);
        command.program = words.remove(0).into();
        before_verb.extend(words.into_iter().chain(["--require", preload, &script]).map(String::from));
    } else if PNPM_SHIM.matches(start.as_bytes()) && !start.contains("NODE_OPTIONS") {
        // The shim picks the Node and sets its search path, so it runs as usual and the preload rides past it.
        let quoted = preload.replace('\\', r"\\").replace('"', r#"\""#);
        command.env.push(("NODE_OPTIONS".into(), format!("--require \"{quoted}\"")));
    } else {
        return Ok(TextRoute::CommandLine);
    }
    // As JSON, so that input which was cut short is refused rather than delivered.
    exec.input = serde_json::Value::from(command.args.split_off(VERB_WORDS)).to_string().into_bytes();
    command.args.splice(..0, before_verb);
    Ok(TextRoute::Stdin)
}

/// The interpreter and its arguments. What follows `env -S` stays whole, since `env` has quoting rules of its own.
fn interpreter_words(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches("#!").trim();
    match line.split_once([' ', '\t']) {
        Some((env, rest)) if rest.trim_start().starts_with("-S") => vec![env, rest.trim_start()],
        _ => line.split_whitespace().collect(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::process::{Command, Timeout};

    /// Gives the route, and the arguments that are left for the kernel to see.
    fn send_through(script: Option<&str>) -> Result<(TextRoute, Vec<String>)> {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("agent-chat");
        script.inspect(|text| fs::write(&program, text).unwrap());
        let args = ["debug", "send", "--", "a", "secret"].map(String::from).into();
        let mut exec = Exec::new(Command { program, args, ..Command::default() }, Vec::new(), Timeout::seconds(1));
        Ok((conceal(&mut exec, "/preload.js")?, exec.command.args))
    }

    #[test]
    fn a_node_script_gets_only_the_verb_on_its_command_line() {
        for line in ["#!/usr/bin/env node", "#!/opt/bin/node --no-warnings", "#!/usr/bin/env -S A=1 node"] {
            let (route, args) = send_through(Some(line)).unwrap();
            assert_eq!((route, args.last().unwrap().as_str()), (TextRoute::Stdin, "send"), "{line}");
        }
    }

    #[test]
    fn a_wrapper_keeps_its_arguments() {
        let (route, args) = send_through(Some("#!/bin/sh\nexec node cli.js")).unwrap();
        assert_eq!((route, args.len()), (TextRoute::CommandLine, 5));
    }

    #[test]
    fn a_program_that_cannot_be_read_is_not_taken_for_a_wrapper() {
        assert!(send_through(None).is_err());
    }
}
