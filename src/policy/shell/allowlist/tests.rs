use crate::policy::ToolIntent::{ReadOnlyShell, Shell};
use crate::policy::shell::testing::Project;
use crate::policy::{PolicyOptions, ToolIntent};

fn project() -> Project {
    Project::new(&[ReadOnlyShell])
}

fn admitting(intent: ToolIntent, commands: &[&str]) -> Project {
    let allow_commands = Some(commands.iter().map(|&command| command.to_owned()).collect());
    Project::with(PolicyOptions { tool_intents: vec![intent], allow_commands, ..Default::default() })
}

#[test]
fn a_program_that_is_not_listed_is_denied_wherever_it_stands() {
    project().denies("only inspection commands", &["make", "ls && make", "echo \"$(make)\"", "cat <(make)", "./ls"]);
}

#[test]
fn a_flag_that_is_not_listed_is_denied() {
    project().denies("harmless flags", &["sort -o x README.md", "tail -f README.md", "git diff --output=x"]);
}

#[test]
fn scripts_may_only_turn_input_into_output() {
    project().allows(&["sed -n 1,5p README.md", "awk 'NR > 1 { print $1 }' README.md", "jq .env README.md"]);
    project().denies("select, replace and print", &["sed 'w x' README.md", "awk '{ print > \"x\" }'", "jq -n env"]);
}

#[test]
fn syntax_that_it_cannot_follow_is_denied() {
    project().denies("read-only and does not", &["ls &", "while true; do ls; done", "f() { ls; }", "ls $(pwd)"]);
}

#[test]
fn the_environment_is_neither_shown_nor_set() {
    project().denies("whose value it cannot tell", &["echo $HOME", "echo ${HOME:-a}"]);
    project().denies("cannot set", &["PATH=. ls", "PATH=.; ls", "TMPDIR=src"]);
}

#[test]
fn an_unknown_format_is_not_printed() {
    project().denies("inner command first", &["printf \"$(pwd)\" a", "printf -- \"$(pwd)\" a"]);
}

#[test]
fn a_secret_file_may_be_mentioned_but_not_shown() {
    project().allows(&["test -f .env", "ls -l .env config/server.pem", "git check-ignore .env", "cat .env.example"]);
    project().denies("secret file", &["cat .env", "cat config/*", "git diff .env", "git status -v .env"]);
}

#[test]
fn a_folder_with_no_secret_file_may_be_searched() {
    project().allows(&["grep -rn a src build", "rg a src", "cd src && rg a", "cd src && grep -R a"]);
}

#[test]
fn a_folder_with_a_secret_file_may_not_be_searched() {
    project()
        .denies("holds the secret file", &["grep -r a .", "rg a config", "rg a", "ls | grep -r a", "rg a < README.md"]);
}

#[test]
fn a_flag_that_versions_of_grep_read_differently_is_denied() {
    project().allows(&["grep -r --context=3 a src", "rg --context 3 a src"]);
    project().denies("--context=N", &["grep -r --context 3 src"]);
}

#[test]
fn any_folder_may_be_searched_when_secrets_are_hidden() {
    let mut project = project();
    project.policy = project.policy.with_hidden_secrets();
    project.allows(&["grep -r a .", "rg a"]);
    project.denies("secret file", &["rg a .env"]);
}

#[test]
fn a_search_that_follows_links_is_judged_by_where_they_lead() {
    let project = project();
    project.link("src/harmless", "../.env");
    project.allows(&["grep -r a src"]);
    project.denies("would follow", &["grep -R a src"]);
}

#[test]
fn a_look_that_fails_is_a_denial() {
    let project = project();
    project.link("src/loop", "loop");
    project.denies("could not be checked", &["cat src/*/*"]);
}

#[test]
fn only_the_temporary_folder_may_be_written() {
    project().allows(&["ls > $TMPDIR/a; cat $TMPDIR/a", "f=$(mktemp); git log > \"$f\"; wc -l \"$f\"", "mktemp -d"]);
    project().denies("cannot redirect", &["ls > a", "ls > /tmp/a", "ls > $TMPDIR/../a", "ls > $TMPDIR/.git"]);
}

#[test]
fn a_temporary_file_cannot_change_what_was_judged() {
    project().denies("use a wildcard", &["cd $TMPDIR && echo > ./--pre=a && rg a *"]);
    project().denies("whose value it cannot tell", &["f=$(mktemp); cat .e${f%%*Q}nv"]);
    project().denies("Compare files", &["d=$(mktemp -d); git diff $d config"]);
}

#[test]
fn allow_commands_admits_only_the_commands_that_it_names() {
    let project = admitting(ReadOnlyShell, &["almanac search", "gh pr view"]);
    project.allows(&["almanac search 'api.key' | head", "gh pr view 1 --json title"]);
    project.denies("only inspection commands", &["almanac delete a", "gh pr merge", "almanac search a; make"]);
    project.denies("secret file", &["almanac search --file=.env"]);
    project.denies("cannot redirect", &["almanac search a > b"]);
}

#[test]
fn a_read_only_subagent_does_not_get_what_was_lifted_for_its_parents_shell() {
    let mut project = admitting(Shell, &["git push", "almanac search"]);
    project.policy = project.policy.narrowed(&[ReadOnlyShell], "reviewer").unwrap();
    project.allows(&["almanac search a"]);
    project.denies("change history", &["git push"]);
}
