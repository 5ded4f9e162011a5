use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use agent_dispatch_launcher::redact::PLACEHOLDER;
use tempfile::TempDir;

use super::*;
use crate::git::Git;
use crate::policy::PolicyOptions;

const NEVER: Stop = &|| false;
const TOKEN: &str = "q7Zx4mK2wJ9rB5tVn3Lp";

/// A scratch folder that holds `home` and the work folder `shop-app`.
struct Machine {
    _folder: TempDir,
    cwd: PathBuf,
    env: IndexMap<String, String>,
}

impl Machine {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (cwd, home) = (root.join("shop-app"), root.join("home"));
        [&cwd, &home].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let env =
            [("HOME", home.to_str().unwrap()), ("PATH", &std::env::var("PATH").unwrap()), ("GIT_CONFIG_NOSYSTEM", "1")];
        Self { _folder: folder, cwd, env: env.into_iter().map(|(name, value)| (name.into(), value.into())).collect() }
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.cwd.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    fn git(&self, commands: &[&str]) -> &Self {
        for command in commands {
            let args: Vec<_> =
                "-c user.name=a -c user.email=a@example.com".split(' ').chain(command.split(' ')).collect();
            Git::find_where(&self.env, |_| true).unwrap().output(&self.cwd, &args, b"", NEVER).unwrap();
        }
        self
    }

    fn try_find(&self, options: PolicyOptions, stop: Stop) -> io::Result<Inventory> {
        let options = PolicyOptions { cwd: self.cwd.join(&options.cwd), ..options };
        Inventory::find(&Policy::new(options, Some(Path::new(&self.env["HOME"]))).unwrap(), &self.env, &[], stop)
    }

    fn find(&self) -> Inventory {
        self.try_find(PolicyOptions::default(), NEVER).unwrap()
    }

    fn names(&self, inventory: &Inventory) -> Vec<String> {
        let root = self.cwd.parent().unwrap();
        inventory.files().iter().map(|path| path.strip_prefix(root).unwrap().display().to_string()).collect()
    }
}

#[track_caller]
fn assert_hides(inventory: &Inventory, hidden: &[&str], shown: &[&str]) {
    for text in hidden {
        assert_eq!(inventory.redactor().redact(text), PLACEHOLDER, "{:?}", inventory.values());
    }
    for text in shown {
        assert_eq!(inventory.redactor().redact(text), *text);
    }
}

#[track_caller]
fn assert_file(path: &str, contents: impl AsRef<[u8]>, hidden: &[&str], shown: &[&str]) {
    assert_hides(&Machine::new().write(path, contents).find(), hidden, shown);
}

#[test]
fn dotenv_is_read_in_every_spelling() {
    let text = "\u{feff}export A_TOKEN=first-heron # live\r\nB_SECRET = \"second \\\"heron\\\"\"\r\nC_PASS='third#heron'\r\n\
                # OLD_KEY=fourth-heron\rD_PASSWORD=fifth-heron#tail\nE_SECRET=\"sixth heron\nseventh heron\"\n";
    let hidden = ["first-heron", "second \"heron\"", "third#heron", "fourth-heron", "fifth-heron", "fifth-heron#tail"];
    assert_file(".env", text, &[&hidden[..], &["sixth heron", "seventh heron"]].concat(), &["live"]);
}

#[test]
fn a_stray_quote_loses_no_later_value() {
    assert_file(
        ".env",
        "NAME=\"shop\nA_TOKEN=first-heron\nB_TOKEN=\"second-heron\"",
        &["first-heron", "second-heron"],
        &[],
    );
}

#[test]
fn utf16_is_hidden_as_text_and_as_bytes() {
    let bytes: Vec<u8> = "\u{feff}TOKEN=heron7\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_file(".env", bytes, &["heron7", "h\0e\0r\0o\0n\x007"], &[]);
}

#[test]
fn settings_in_a_secret_file_are_left_alone() {
    let sha = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b";
    let text = format!(
        "NODE_ENV=development\nPORT=3000\nGIT_SHA={sha}\nAPI_URL=https://api.example.com/v1\nDB_PASSWORD=postgres\n\
         USE_AUTH=true\nTLS_KEY=./certs/dev.key\nEMPTY_TOKEN=\nACME={TOKEN}"
    );
    let inventory = Machine::new().write(".env", text).find();
    assert_eq!(inventory.values(), [TOKEN]);
}

#[test]
fn a_weak_value_is_hidden_only_with_its_name() {
    let text = "DB_USER=orders\nDB_PASSWORD=orders\nJWT_SECRET=test-secret\nPIN=4821\nREDIS_PASS=shop-app\nPASSWORD_HASHER=bcrypt";
    let shown = ["orders", "test-secret", "4821", "shop-app", "bcrypt"];
    assert_file(".env", text, &["DB_PASSWORD=orders", "JWT_SECRET=test-secret", "PIN=4821"], &shown);
}

#[test]
fn a_value_copied_from_the_template_is_no_secret() {
    let machine = Machine::new();
    machine.write(".env.example", "APP_SECRET=keyboard-cat\n").write(".env.local", "APP_SECRET=keyboard-cat\n");
    assert_eq!(machine.find().values(), [""; 0]);
}

#[test]
fn urls_and_connection_strings_give_their_passwords() {
    let text = format!(
        "DATABASE_URL=postgres://app:blue%40heron@db/app\nRPC_URL=https://rpc.example.com/v3/{TOKEN}\nSQL=Server=db;Password=grey-heron;"
    );
    assert_file(".env", text, &["blue%40heron", "blue@heron", TOKEN, "grey-heron"], &["rpc.example.com"]);
}

#[test]
fn json_inside_a_value_is_read_too() {
    let text = "ACCOUNT={\"user\":\"robert\",\"client_secret\":\"first-heron\"}\nAPI_KEYS='[\"second-heron\"]'";
    assert_file(".env", text, &["first-heron", "second-heron"], &["robert"]);
}

#[test]
fn a_value_with_an_innocent_name_goes_by_its_looks() {
    let text = "A=heron-7f3a9c\nB=heronsnest2031\nC=correct-horse-battery-staple\nTZ=Europe/London";
    let hidden = ["heron-7f3a9c", "B=heronsnest2031", "C=correct-horse-battery-staple"];
    assert_file(".env", text, &hidden, &["TZ=Europe/London"]);
}

#[test]
fn each_tools_own_format_is_read() {
    for (path, text) in [
        (".npmrc", "registry=https://npm.example.com/\n//npm.example.com/:_authToken=blue-heron"),
        (".npmrc", "_auth=dXNlcjpibHVlLWhlcm9u"),
        (".netrc", "machine example.com\n  login me\n  password blue-heron\n"),
        (".netrc", "machine example.com login me password \"blue-heron\""),
        (".pgpass", "db:5432:*:me:blue-heron\n"),
        (".git-credentials", "https://me:blue-heron@example.com\n"),
        (".aws/credentials", "[default]\naws_secret_access_key = blue-heron\n"),
        (".cargo/credentials.toml", "[registry]\ntoken = \"blue-heron\"\n"),
        (".docker/config.json", r#"{"auths":{"example.com":{"auth":"dXNlcjpibHVlLWhlcm9u"}}}"#),
        (".kube/config", "users:\n- name: me\n  user:\n    token: blue-heron\n"),
        (".config/gh/hosts.yml", "example.com:\n  oauth_token: >-\n    blue-heron\n  user: me\n"),
        (".m2/settings.xml", "<settings>\n<server><id>x</id><password>blue-heron</password></server>\n</settings>"),
        (".vault-token", "blue-heron\n"),
    ] {
        assert_file(&format!("../home/{path}"), text, &["blue-heron"], &["example.com"]);
    }
}

#[test]
fn terraform_state_gives_what_is_sensitive_and_no_ids() {
    let state = r#"{"terraform_version":"1.9.0","outputs":{"door":{"value":"first-heron","sensitive":true}},
      "resources":[{"instances":[{"attributes":{"ami":"ami-0c55b159cbfafe1f0","master_password":"second-heron","seed":"third-heron"},
      "sensitive_attributes":[[{"type":"get_attr","value":"seed"}]]}]}]}"#;
    assert_file(
        "terraform.tfstate",
        state,
        &["first-heron", "second-heron", "third-heron"],
        &["ami-0c55b159cbfafe1f0"],
    );
}

#[test]
fn each_line_of_a_private_key_is_hidden_and_its_certificate_is_not() {
    let block = |label: &str, body: &str| format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");
    let (public, private) = (format!("A{TOKEN}A"), format!("B{TOKEN}B"));
    let text = block("CERTIFICATE", &public) + &block("PRIVATE KEY", &format!("{private}\nq7Zx4w=="));
    assert_file("server.pem", text, &[&private, "q7Zx4w=="], &[&public, "-----END PRIVATE KEY-----"]);
}

#[test]
fn variables_count_by_name_or_by_the_password_in_a_url() {
    let mut machine = Machine::new();
    let variables = [
        ("NPM_TOKEN", "first-heron"),
        ("HTTPS_PROXY", "http://me:second-heron@proxy"),
        ("BUILD", TOKEN),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
    ];
    machine.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    assert_eq!(machine.find().values(), ["first-heron", "second-heron"]);
}

#[test]
fn files_are_listed_once_by_their_real_path() {
    let machine = Machine::new();
    for path in
        ["a/b/.env", "../common.txt", "../home/.ssh/id_rsa", ".env.example", "node_modules/x/.env", ".env/pyvenv.cfg"]
    {
        machine.write(path, "A=1");
    }
    symlink("../common.txt", machine.cwd.join("prod.env")).unwrap();
    symlink("/dev/null", machine.cwd.join(".npmrc")).unwrap();
    assert_eq!(machine.names(&machine.find()), ["common.txt", "home/.ssh", "shop-app/a/b/.env"]);
}

#[test]
fn read_paths_and_the_rest_of_a_monorepo_are_searched() {
    let machine = Machine::new();
    machine
        .write(".env", "A_KEY=first-heron")
        .write("../other/.env", "A_KEY=second-heron")
        .write("web/a", "")
        .git(&["init"]);
    let options =
        PolicyOptions { cwd: "web".into(), read_paths: Some(vec!["../../other".into()]), ..Default::default() };
    assert_hides(&machine.try_find(options, NEVER).unwrap(), &["first-heron", "second-heron"], &[]);
}

#[test]
fn a_refresh_finds_new_and_changed_files_and_forgets_no_value() {
    let machine = Machine::new();
    let mut inventory = machine.write(".env", "A_KEY=first-heron").find();
    machine
        .write(".env", "A_KEY=other-heron")
        .write("new/deep/.env", "A_KEY=third-heron")
        .write("../home/.npmrc", "_authToken=fourth-heron");
    inventory.refresh(NEVER).unwrap();
    fs::remove_dir_all(machine.cwd.join("new")).unwrap();
    inventory.refresh(NEVER).unwrap();
    assert_hides(&inventory, &["first-heron", "other-heron", "third-heron", "fourth-heron"], &[]);
    assert_eq!(machine.names(&inventory), ["home/.npmrc", "shop-app/.env"]);
}

#[test]
fn a_folder_that_cannot_be_listed_is_not_taken_for_empty() {
    let machine = Machine::new();
    let locked = machine.write("locked/.env", "A_KEY=first-heron").cwd.join("locked");
    fs::set_permissions(&locked, fs::Permissions::from_mode(0o100)).unwrap();
    let (inventory, can_list) = (machine.find(), fs::read_dir(&locked).is_ok());
    fs::set_permissions(&locked, fs::Permissions::from_mode(0o700)).unwrap();
    // Root can list any folder.
    assert_eq!(machine.names(&inventory), [if can_list { "shop-app/locked/.env" } else { "shop-app/locked" }]);
    assert_eq!(inventory.warnings().len(), usize::from(!can_list));
}

#[test]
fn a_shortage_of_descriptors_is_an_error() {
    let mut findings = Findings { values: Values::new(Path::new("/")), warnings: IndexSet::new() };
    assert!(findings.tolerate(Path::new("/a"), io::Error::from_raw_os_error(libc::EMFILE)).is_err());
}

#[test]
fn being_stopped_is_an_error() {
    assert_eq!(
        Machine::new().try_find(PolicyOptions::default(), &|| true).unwrap_err().kind(),
        io::ErrorKind::Interrupted
    );
}

#[test]
fn gits_config_gives_its_credentials() {
    let machine = Machine::new();
    machine.git(&[
        "init",
        "remote add origin https://me:first-heron@example.com/r",
        "config http.extraheader X-Token:second-heron",
    ]);
    let inventory = machine.find();
    assert_eq!(inventory.values(), ["first-heron", "second-heron"]);
    assert_eq!(inventory.warnings(), [""; 0]);
}

#[test]
fn files_that_were_committed_amended_away_or_staged_give_their_values() {
    let machine = Machine::new();
    machine.write(".env", "A_KEY=first-heron").git(&["init", "add -A", "commit -m a"]);
    machine.write(".env", "A_KEY=second-heron").git(&["commit -a --amend -m b"]);
    machine.write(".env", "A_KEY=third-heron").git(&["add -A"]);
    fs::remove_file(machine.cwd.join(".env")).unwrap();
    assert_hides(&machine.find(), &["first-heron", "second-heron", "third-heron"], &[]);
}

#[test]
fn a_file_committed_and_removed_between_turns_is_found_by_the_next_search() {
    let machine = Machine::new();
    machine.write("a", "").git(&["init", "add -A", "commit -m a"]);
    // Until then, nothing counts as unchanged.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let mut inventory = machine.find();
    machine.write(".env", "A_KEY=first-heron").git(&["add -A", "commit -m b", "rm .env", "commit -m c"]);
    inventory.rescan(NEVER).unwrap();
    assert_hides(&inventory, &["first-heron"], &[]);
}

#[test]
fn a_git_that_refuses_is_a_warning_and_one_that_is_killed_is_an_error() {
    let mut machine = Machine::new();
    machine.git(&["init"]);
    let stand_in = |machine: &Machine, name: &str, body: &str| {
        let folder = machine.cwd.with_file_name(name);
        fs::create_dir(&folder).unwrap();
        // Not written here, since a child of another test could inherit the open file and keep it from running.
        let script = format!("printf '#!/bin/sh\\n{body}' >git && chmod +x git");
        std::process::Command::new("sh").args(["-c", &script]).current_dir(&folder).status().unwrap();
        folder.display().to_string()
    };
    machine.env["PATH"] = stand_in(&machine, "refusing", "exit 128");
    assert_eq!(machine.find().warnings().len(), 1);
    machine.env["PATH"] = stand_in(&machine, "killed", "kill -9 $$");
    assert!(machine.try_find(PolicyOptions::default(), NEVER).is_err());
}

#[test]
fn a_long_history_is_listed_once_and_its_cache_holds_no_value() {
    let machine = Machine::new();
    (0..2100).for_each(|index| _ = machine.write(&format!("many/{index}"), index.to_string()));
    machine.write(".env", "A_KEY=first-heron").git(&["init", "add -A", "commit -m a", "rm .env", "commit -m b"]).find();
    let cache = fs::read_dir(machine.cwd.join("../home/.local/state/agent-dispatch/history")).unwrap().next().unwrap();
    assert!(!fs::read_to_string(cache.unwrap().path()).unwrap().contains("heron"));
    machine.write(".env", "A_KEY=second-heron").git(&["add -A", "commit -m c", "rm .env", "commit -m d"]);
    assert_hides(&machine.find(), &["first-heron", "second-heron"], &[]);
}

#[test]
fn no_mix_of_syntax_panics() {
    let parts: Vec<_> =
        "A_KEY|=|: |\"|'|\\|\n|#|é|<|>|://|@|;|{|}|\"\"\"|-----BEGIN | |password|:|/|%|\t".split('|').collect();
    let (mut random, mut values) = (fastrand::Rng::with_seed(2), Values::new(Path::new("/")));
    for name in [".env", ".netrc", ".pgpass"].iter().cycle().take(6000) {
        let text: String = (0..random.usize(..20)).map(|_| parts[random.usize(..parts.len())]).collect();
        values.add_file(&Path::new("/nowhere").join(name), text.as_bytes());
    }
    assert!(values.as_slice().iter().all(|value| !value.is_empty()));
}
