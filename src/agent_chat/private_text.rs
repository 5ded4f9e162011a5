//! Keeps a message off the command line, where every user of the machine could read it.
//!
//! `agent resume` and `debug send` take their text as an argument. agent-chat is a Node script, so it is started with
//! only the verb and a preload, which reads the other arguments from stdin into `process.argv`. If the preload did
//! not run, the CLI would refuse for want of a name, so nothing wrong can be delivered.

use super::names::Pattern;
use super::profile::read_start;
use crate::process::Exec;

const VERB_WORDS: usize = 2;
/// Room for a pnpm shim, which lists `NODE_PATH` twice before it starts Node.
const SCRIPT_START_BYTES: u64 = 32 << 10;

static NODE_LINE: Pattern = Pattern::new(
    r"^#![ \t]*(?:/usr/bin/env[ \t]+(?:-S[ \t]*)?(?:\S+=\S*[ \t]+)*)?(?:\S*/)?node(?:js|-?[0-9]+)?(?:[ \t]|$)",
);
static PNPM_SHIM: Pattern = Pattern::new(
    r#"(?m)\A#!/bin/sh\n(?s:.*)^basedir=\$\(dirname (?s:.*)^ *(?:exec )?(?:node|"[^"]*/node") .*" "\$@"$"#,
);

/// Changes `exec` so that its text goes on stdin. Gives `false`, and changes nothing, if the program is not a Node script.
pub fn conceal(exec: &mut Exec, preload: &str) -> bool {
    let script = exec.program().to_owned();
    let Ok(start) = read_start(&script, SCRIPT_START_BYTES) else { return false };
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
        return false;
    }
    // As JSON, so that input which was cut short is refused rather than delivered.
    exec.input = serde_json::Value::from(command.args.split_off(VERB_WORDS)).to_string().into_bytes();
    command.args.splice(..0, before_verb);
    true
}

/// The interpreter and its arguments. What follows `env -S` stays whole, since `env` has quoting rules of its own.
fn interpreter_words(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches("#!").trim();
    match line.split_once([' ', '\t']) {
        Some((env, rest)) if rest.trim_start().starts_with("-S") => vec![env, rest.trim_start()],
        _ => line.split_whitespace().collect(),
    }
}
