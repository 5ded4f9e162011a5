//! The profile that `sandbox-exec` takes on macOS. Of two rules that match, the later wins.
//!
//! The operations and service names are those that Codex's `seatbelt_base_policy.sbpl` and sandbox-runtime's
//! `macos-sandbox-utils.ts` rely on.

use std::path::Path;

use agent_dispatch_launcher::rules::{Access, Rules};

/// For a well-meaning agent, only what the rules name is refused.
const OPEN: &str = "(allow default)\n";

/// With confined reads the rest is closed too, since `open`, `launchctl` and Apple events start programs outside.
const CLOSED: &str = r#"(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "net.routetable.") (sysctl-name "vm.loadavg") (sysctl-name "sysctl.proc_cputype"))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read system-socket)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership") (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.system.logger")
  (global-name "com.apple.logd") (global-name "com.apple.PowerManagement.control"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
"#;

const DEVICES: &str = r#"(allow file-read* file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero")
  (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+"))
"#;

/// Apple's bash, `mktemp` and `xcrun` do not always heed `TMPDIR`.
const STRAY_TEMPORARY_FILES: &str = r#"(allow file-read* file-write* (regex #"^/private/(var/)?tmp/sh-thd")
  (regex #"^/private/var/folders/[^/]+/[^/]+/T/(tmp[.]|xcrun_db)"))
"#;

/// Where clang and Swift keep compiled modules.
const COMPILER_CACHES: &str = r#"(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/C/"))
"#;

/// Certificates are checked by a service.
const NETWORK: &str = r#"(allow network*)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SecurityServer")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

/// Listening is allowed on any address, since `localhost` does not match a dual-stack socket bound to 127.0.0.1.
const LOOPBACK: &str = r#"(deny network*)
(allow network-bind (local ip "*:*"))
(allow network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

pub fn profile(rules: &Rules, network: bool) -> String {
    let mut profile = String::from("(version 1)\n");
    match rules.elsewhere {
        Access::Hidden => profile += CLOSED,
        Access::Read => profile += &[OPEN, "(deny file-write*)\n", COMPILER_CACHES].concat(),
        Access::Write | Access::Private(_) => profile += OPEN,
    }
    profile += DEVICES;
    profile += STRAY_TEMPORARY_FILES;
    profile += if network { NETWORK } else { LOOPBACK };
    for (path, access) in &rules.paths {
        let below = format!("(subpath {})", quoted(path));
        profile += &match access {
            // Its name may still be seen, or `ls -l` and `git status` would fail beside it.
            Access::Hidden => format!("(deny file-read* file-write* {below})\n(allow file-read-metadata {below})\n"),
            Access::Read => format!("(allow file-read* {below})\n(deny file-write* {below})\n"),
            Access::Write => format!(
                "(allow file-read* file-write* {below})\n\
                 (allow network-bind network-inbound (local unix-socket {below}))\n\
                 (allow network-outbound (remote unix-socket {below}))\n"
            ),
            Access::Private(_) => continue,
        };
    }
    for folder in rules.pinned_folders() {
        profile += &format!("(deny file-write-unlink (literal {}))\n", quoted(folder));
    }
    profile
}

/// APFS takes only UTF-8 names, so nothing is lost.
fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repository(elsewhere: Access) -> Rules {
        let mut rules = Rules::new(elsewhere);
        rules.set("/work/.git/hooks", Access::Read);
        rules.set("/work/.env", Access::Hidden);
        rules.set("/work", Access::Write);
        rules
    }

    fn assert_in_order(profile: &str, parts: &[&str]) {
        let places: Vec<_> = parts.iter().map(|part| profile.find(part).expect(part)).collect();
        assert!(places.is_sorted(), "{profile}");
    }

    /// How deep the brackets are at the end, leaving out strings.
    fn final_depth(profile: &str) -> i32 {
        let (mut depth, mut is_in_string) = (0, false);
        let mut letters = profile.chars();
        while let Some(letter) = letters.next() {
            match letter {
                '\\' if is_in_string => drop(letters.next()),
                '"' => is_in_string = !is_in_string,
                '(' if !is_in_string => depth += 1,
                ')' if !is_in_string => depth -= 1,
                _ => {}
            }
            assert!(depth >= 0);
        }
        assert!(!is_in_string);
        depth
    }

    #[test]
    fn a_deeper_rule_comes_later_and_so_wins() {
        let parts = [
            "(allow default)",
            "(deny file-write*)",
            r#"(allow file-read* file-write* (subpath "/work"))"#,
            r#"(deny file-write* (subpath "/work/.git/hooks"))"#,
            r#"(deny file-write-unlink (literal "/work/.git"))"#,
        ];
        assert_in_order(&profile(&repository(Access::Read), true), &parts);
    }

    #[test]
    fn confined_reads_start_closed() {
        let profile = profile(&repository(Access::Hidden), false);
        assert_in_order(&profile, &["(deny default)", r#"(deny file-read* file-write* (subpath "/work/.env"))"#]);
        assert!(!profile.contains("(allow default)") && !profile.contains("(allow network*)"));
    }

    #[test]
    fn a_closed_network_leaves_loopback_and_the_sockets_in_writable_folders() {
        let parts = ["(deny network*)", r#"(remote ip "localhost:*")"#, r#"(remote unix-socket (subpath "/work"))"#];
        assert_in_order(&profile(&repository(Access::Read), false), &parts);
    }

    #[test]
    fn no_name_can_break_out_of_its_string() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let name: String = (0..8).map(|_| random.choice(['"', '\\', '(', ')', ';', '\n', 'é']).unwrap()).collect();
            let mut rules = repository(random.choice([Access::Hidden, Access::Read]).unwrap());
            rules.set(format!("/work/{name}/.env"), Access::Hidden);
            assert_eq!(final_depth(&profile(&rules, random.bool())), 0, "{name:?}");
        }
    }
}
