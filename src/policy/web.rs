//! The addresses that `WebFetch` may be given. Only the text is judged: no name is looked up.

use std::net::{Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use super::{Judged, quote};

/// Top-level names that never lead to the public internet.
const LOCAL_DOMAINS: [&str; 6] = ["localhost", "localdomain", "local", "internal", "lan", "home.arpa"];

pub fn check_address(address: &str) -> Judged {
    // The CLI reads addresses by the same standard, under which `0x7f.1` and `2130706433` are both 127.0.0.1.
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let is_local = match url.as_ref().and_then(Url::host) {
        Some(Host::Domain(name)) => is_local_name(name.trim_end_matches('.')),
        Some(Host::Ipv4(ip)) => is_local_v4(ip),
        Some(Host::Ipv6(ip)) => is_local_v6(ip),
        None => return Err("WebFetch takes only http and https addresses.".to_owned()),
    };
    if is_local {
        return Err(format!("{} is on this machine or a private network. Fetch only public pages.", quote(address)));
    }
    Ok(())
}

/// A name with no dot is completed by the machine's own search domains.
fn is_local_name(name: &str) -> bool {
    let is_under = |domain: &&str| name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    !name.contains('.') || LOCAL_DOMAINS.iter().any(is_under)
}

fn is_local_v4(ip: Ipv4Addr) -> bool {
    // 0.0.0.0/8 reaches this machine, and 100.64.0.0/10 is the shared space of carriers and VPNs (RFC 6598).
    let is_special = matches!(ip.octets(), [0, ..] | [100, 64..=127, ..]);
    is_special || ip.is_loopback() || ip.is_private() || ip.is_link_local() || ip.is_broadcast()
}

fn is_local_v6(ip: Ipv6Addr) -> bool {
    match ip.segments() {
        // An IPv4 address in the last 32 bits: compatible (which covers `::` and `::1`), mapped, or NAT64.
        [0, 0, 0, 0, 0, 0 | 0xffff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_local_v4((ip.to_bits() as u32).into()),
        // Unique local, link-local and site-local.
        [0xfc00..=0xfdff | 0xfe80..=0xfeff, ..] => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_hosts(hosts: &str, is_allowed: bool) {
        for host in hosts.split_whitespace() {
            assert_eq!(check_address(&format!("http://{host}/page")).is_ok(), is_allowed, "{host}");
        }
    }

    #[test]
    fn public_addresses_are_allowed() {
        assert_hosts("example.com localhost.example.com notlocal.dev 172.32.0.1 203.0.113.7 [2001:db8::1]", true);
    }

    #[test]
    fn loopback_is_denied_however_it_is_spelled() {
        assert_hosts(
            "localhost:3000 LOCALHOST. app.localhost 127.1 0x7f.1 2130706433 0177.0.0.1 0 １２７.0.0.1",
            false,
        );
        assert_hosts("[::1] [::] [::ffff:127.0.0.1] example.com@127.0.0.1 %6cocalhost", false);
    }

    #[test]
    fn private_and_link_local_addresses_are_denied() {
        assert_hosts(
            "10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 169.254.1.1 [fd12::1] [fe80::1] [64:ff9b::a00:1]",
            false,
        );
        assert_hosts("printer.local wiki.internal intranet", false);
    }

    #[test]
    fn other_schemes_are_denied() {
        assert!(check_address("file:///etc/hosts").is_err());
        assert!(check_address("example.com").is_err());
    }
}
