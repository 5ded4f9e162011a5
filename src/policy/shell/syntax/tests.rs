use super::*;

/// The script with `‹›` around quoted text, `${}` for variables, and its blocks and redirections spelled out.
fn outline(source: &str) -> String {
    script(&parse(source, 0, &WorkBudget::new()).unwrap())
}

fn script(steps: &Script) -> String {
    let joint = |joint| match joint {
        Joint::Then => ";",
        Joint::And => " &&",
        Joint::Or => " ||",
        Joint::Pipe => " |",
        Joint::Background => " &",
    };
    let text: Vec<_> = steps.iter().map(|each| step(each) + joint(each.joint)).collect();
    text.join(" ").trim_end_matches(';').to_owned()
}

fn step(step: &ShellStep) -> String {
    let mut pieces: Vec<_> = step.negated.then(|| "not".to_owned()).into_iter().collect();
    pieces.extend(step.words.iter().map(word));
    pieces.extend(step.block.iter().map(|block| {
        let parts = block.parts.iter().map(script).collect::<Vec<_>>().join(", ");
        match &block.kind {
            BlockKind::Group => format!("group({parts})"),
            BlockKind::Subshell => format!("subshell({parts})"),
            BlockKind::Branches => format!("branches({parts})"),
            BlockKind::While => format!("while({parts})"),
            BlockKind::For(name) => format!("for {name}({parts})"),
            BlockKind::Function(name, body) => format!("function {name}({})", script(body)),
        }
    }));
    pieces.extend(step.redirects.iter().map(|redirect| {
        let kind = match redirect.kind {
            RedirectKind::Read => "read",
            RedirectKind::Write => "write",
            RedirectKind::Duplicate => "duplicate",
            RedirectKind::Text => "text",
        };
        format!("{kind}:{}", word(&redirect.target))
    }));
    pieces.join(" ")
}

fn word(word: &Word) -> String {
    let part = |part: &Part| {
        let scripts = part.scripts().iter().map(script).collect::<Vec<_>>().join(", ");
        match part {
            Part::Bare(text) => text.clone(),
            Part::Quoted(text) => format!("‹{text}›"),
            Part::Variable { name, .. } => format!("${{{name}}}"),
            Part::Output { .. } => format!("output({scripts})"),
            Part::Computed(_) => format!("computed({scripts})"),
            Part::PipeFrom(_) => format!("from({scripts})"),
            Part::PipeTo(_) => format!("to({scripts})"),
        }
    };
    word.0.iter().map(part).collect()
}

#[track_caller]
fn assert_refused(source: &str, words: &str) {
    assert!(parse(source, 0, &WorkBudget::new()).is_err_and(|reason| reason.contains(words)), "{source}");
}

#[test]
fn lists_and_pipes_are_flat() {
    assert_eq!(outline("a && b || ! c |& d & e\nf"), "a && b || not c | d & e; f");
}

#[test]
fn quotes_and_backslashes_join_into_one_word() {
    assert_eq!(outline(r#"a'b c'"d"\*e ''"#), "a‹b cd*›e ‹›");
}

#[test]
fn a_line_continuation_does_not_end_a_word() {
    assert_eq!(outline("gi\\\nt status"), "git status");
}

#[test]
fn a_comment_starts_only_at_the_start_of_a_word() {
    assert_eq!(outline("ls a#b # c; d\ne"), "ls a#b; e");
}

#[test]
fn only_spaces_and_tabs_split_words() {
    assert_eq!(outline("ls a\rb\u{a0}c\td"), "ls a\rb\u{a0}c d");
}

#[test]
fn c_escapes_are_decoded_or_left_unknown() {
    assert_eq!(outline(r"a $'\x2e\145\n' $'\xff'"), "a ‹.e\n› ‹›computed()");
}

#[test]
fn variables_expand_in_double_quotes_only() {
    assert_eq!(outline(r#"a $b "${c}d" '$e' "\$f""#), "a ${b} ‹›${c}‹d› ‹$e› ‹$f›");
}

#[test]
fn simple_modifiers_are_followed_and_others_are_computed() {
    assert_eq!(outline("a ${b%.js} ${c:-/tmp} ${d:=x} ${e:-$(f)}"), "a ${b} ${c} computed() computed(f)");
}

#[test]
fn every_kind_of_substitution_yields_its_script() {
    assert_eq!(outline("a $(b) `c` <(d) >(e) $((1 + $(f)))"), "a output(b) computed(c) from(d) to(e) computed(f)");
}

#[test]
fn a_redirection_may_stand_anywhere_among_the_words() {
    assert_eq!(outline(">out a 2>&1 b <in c"), "a b c write:out duplicate:1 read:in");
}

#[test]
fn a_single_bracket_is_a_command_that_can_redirect() {
    assert_eq!(outline("[ a > b ]"), "[ a ] write:b");
}

#[test]
fn a_here_document_expands_unless_its_delimiter_is_quoted() {
    assert_eq!(outline("a <<'E'\n$(b)\nE\nc"), "a text:‹$(b)\n›; c");
    assert_eq!(outline("a <<E\n$(b)\nE"), "a text:‹›output(b)‹\n›");
}

#[test]
fn a_here_document_in_quotes_or_a_comment_is_none() {
    assert_eq!(outline("a '<<E' # <<E\nb\nE"), "a ‹<<E›; b; E");
}

#[test]
fn blocks_keep_the_scripts_between_their_keywords() {
    assert_eq!(outline("if a; then b; else c; fi"), "branches(a, b, c)");
    assert_eq!(outline("for f in x y; do a; done"), "x y for f(a)");
    assert_eq!(outline("while a; do (b); done"), "while(a, subshell(b))");
    assert_eq!(outline("f() { a; }"), "computed() function f(group(a))");
}

#[test]
fn an_assignment_needs_a_bare_name() {
    let assigns = |source| parse(source, 0, &WorkBudget::new()).unwrap()[0].words[0].assigns();
    assert!(assigns("a=1") && assigns("a+=1") && assigns("a[0]=1"));
    assert!(!assigns("'a'=1") && !assigns("a-b=1"));
}

#[test]
fn what_is_unfinished_is_refused() {
    for source in ["a 'b", "a $(", "a |", "&& a", "a <<E\nb", "if a; then b"] {
        assert_refused(source, "could not be parsed");
    }
}

#[test]
fn size_and_depth_are_bounded() {
    assert_refused(&"a".repeat(MAX_SCRIPT_BYTES + 1), "128 KiB");
    assert_refused(&format!("{}a{}", "( ".repeat(40), " )".repeat(40)), "levels deep");
    assert_refused("a\0b", "NUL");
}
