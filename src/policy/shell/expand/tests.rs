use super::*;
use crate::policy::shell::syntax;
use crate::policy::shell::testing::Project;

struct Tolerant<'a>(&'a Policy, WorkBudget);

impl ExpansionRules for Tolerant<'_> {
    fn policy(&self) -> &Policy {
        self.0
    }

    fn budget(&self) -> &WorkBudget {
        &self.1
    }

    fn tolerate(&self, _: Uncertainty) -> Judged {
        Ok(())
    }

    fn output_of(&self, _: &Script, _: &ShellState) -> Judged<Arg> {
        Ok(Arg::unknown(Unknown::Output))
    }

    fn some_number(&self) -> Arg {
        Arg::new("0")
    }
}

/// The arguments that `source` becomes when `$v` is `value`, with `|` between them.
fn expanded(source: &str, value: &str) -> String {
    let project = Project::new(&[]);
    let rules = Tolerant(&project.policy, WorkBudget::new());
    let state = ShellState::new(rules.0, rules.0.cwd()).with_variable("v", Arg::new(value));
    let script = syntax::parse(&format!("echo {source}"), 0, &rules.1).unwrap();
    let text = Arg::join(&words(&rules, &script[0].words[1..], &state).unwrap(), "|").text;
    text.replace(rules.0.home.as_ref().unwrap().to_str().unwrap(), "HOME")
}

#[test]
fn a_value_splits_only_outside_quotes() {
    assert_eq!(expanded(r#"$v "$v""#, "a b"), "a|b|a b");
}

#[test]
fn an_empty_value_is_an_argument_only_in_quotes() {
    assert_eq!(expanded(r#"a $v "$v" b"#, ""), "a||b");
}

#[test]
fn braces_and_sequences_expand_unless_quoted() {
    assert_eq!(expanded(r#"a{b,c} {1..3} '{a,b}' {a"",b}"#, ""), "ab|ac|1|2|3|{a,b}|a|b");
}

#[test]
fn braces_in_a_value_are_plain_text() {
    assert_eq!(expanded("$v", "{a,b}"), "{a,b}");
}

#[test]
fn too_long_a_sequence_is_unknown() {
    assert_eq!(expanded("{1..1000}", ""), "…");
}

#[test]
fn a_tilde_is_home_only_where_bash_takes_it_so() {
    assert_eq!(expanded("~ ~/a x=~/a '~' a~ $v ~other/a", "~"), "HOME|HOME/a|x=HOME/a|~|a~|~|…other/a");
}

#[test]
fn a_wildcard_matches_files_or_stays_as_written() {
    assert_eq!(
        expanded("src/*.js src/[a].js *.none 'src/*' $v", "R*"),
        "src/a.js|src/b.js|src/a.js|*.none|src/*|README.md"
    );
}

#[test]
fn a_star_passes_over_hidden_files() {
    assert_eq!(expanded("*env .en?", ""), "*env|.env");
}

#[test]
fn a_value_can_be_trimmed_from_either_end() {
    assert_eq!(expanded("${v%.*} ${v%%.*} ${v#*/} ${v##*/}", "a/b/c.d.e"), "a/b/c.d|a/b/c|b/c.d.e|c.d.e");
}

#[test]
fn a_default_is_unknown_unless_the_variable_has_a_value() {
    assert_eq!(expanded("${v:-b} ${other:-b}", "a"), "a|…");
}
