use std::fs;
use std::path::Path;

use crate::policy::{Policy, PolicyOptions};

const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n";

fn policy(cwd: &Path, deny_read: &[&str], allow_read: &[&str]) -> Policy {
    let list = |patterns: &[&str]| Some(patterns.iter().map(|&pattern| pattern.to_owned()).collect());
    let options = PolicyOptions {
        cwd: cwd.into(),
        deny_read: list(deny_read),
        allow_read: list(allow_read),
        ..Default::default()
    };
    Policy::new(options, Some(Path::new("/people/me"))).unwrap()
}

fn with_patterns(deny_read: &[&str], allow_read: &[&str]) -> Policy {
    policy(&std::env::temp_dir(), deny_read, allow_read)
}

#[track_caller]
fn assert_secrecy(policy: &Policy, secret: &str, ordinary: &str) {
    for (paths, is_secret) in [(secret, true), (ordinary, false)] {
        for path in paths.split_whitespace() {
            assert_eq!(policy.is_secret_file(&policy.cwd().join(path)), is_secret, "{path}");
        }
    }
}

#[test]
fn credential_files_of_common_tools_are_secret_at_any_depth() {
    let secret = ".npmrc a/.aws/credentials infra/terraform.tfstate prod.env .docker/config.json .ssh/a/b .PGPASS";
    assert_secrecy(&with_patterns(&[], &[]), secret, "credentials my.aws/credentials config.json .aws/config env.js");
}

#[test]
fn some_names_are_secret_only_in_the_home_folder() {
    assert_secrecy(&with_patterns(&[], &[]), "/people/me/.yarnrc.yml", ".yarnrc.yml /people/me/app/.yarnrc.yml");
}

#[test]
fn templates_and_look_alikes_are_not_secret() {
    let ordinary = ".env.example .env.local.sample .env-template example.env id_rsa.pub .environment.ts id_rsa_test.go";
    assert_secrecy(&with_patterns(&[], &[]), ".env.js .envrc example.pem example.com.key .env.example/.env", ordinary);
}

#[test]
fn the_whole_list_keeps_look_alikes_secret() {
    let policy = with_patterns(&[], &[]).with_every_secret_name();
    assert_secrecy(&policy, ".env.example id_rsa.pub .environment.ts .npmrc", "env.js");
}

#[test]
fn contents_clear_certificates_and_virtualenvs() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join(".env")).unwrap();
    for (name, text) in [("ca.pem", CERTIFICATE), ("tls.pem", "other"), (".env/pyvenv.cfg", "")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let policy = policy(folder.path(), &[], &[]);
    assert_secrecy(&policy, "tls.pem missing.pem .env/lib/tls.key", "ca.pem .env .env/bin/activate");
    assert!(policy.is_secret(&policy.cwd().join("ca.pem")));
    assert_secrecy(&policy.with_every_secret_name(), "ca.pem .env/bin/activate", "");
}

#[test]
fn allow_read_clears_the_projects_file_and_not_the_one_at_home() {
    let policy = with_patterns(&[], &[".npmrc", "fixtures/", "~/.pgpass"]);
    assert_secrecy(&policy, ".env /people/me/.npmrc", ".npmrc a/.npmrc fixtures/tls.key /people/me/.pgpass");
    let listed = |name: &str| policy.home_secrets().contains(&Path::new("/people/me").join(name));
    assert!(listed(".npmrc") && listed(".aws/credentials") && listed(".env") && !listed(".pgpass"));
}

#[test]
fn the_more_exact_of_deny_read_and_allow_read_wins() {
    let policy =
        with_patterns(&["vault/", "*.json", "real.key", "both"], &["vault/a.md", "package.json", "*.key", "both"]);
    assert_secrecy(&policy, "vault/b.md a.json real.key both", "vault/a.md package.json test.key");
}

#[test]
fn deny_read_outranks_the_look_alikes() {
    assert_secrecy(&with_patterns(&[".env.example"], &[]), ".env.example", ".env.sample");
}

#[test]
fn brackets_match_themselves_and_as_a_class() {
    let policy = with_patterns(&["app/[tenant]/billing.json", "/[user-id]/*.[ch]"], &[]);
    assert_secrecy(&policy, "app/[tenant]/billing.json [user-id]/a.c", "app/[other]/billing.json [user-id]/a.d");
}

#[test]
fn both_unicode_forms_of_a_name_are_the_same() {
    assert_secrecy(&with_patterns(&["priv\u{e9}/"], &[]), "prive\u{301}/a PRIVE\u{301}/a", "prive/a");
    assert_secrecy(&with_patterns(&["prive\u{301}/"], &[]), "priv\u{e9}/a", "");
}
