//! Files with a secret's name whose contents clear them. A look that fails clears nothing.

use std::path::Path;

use crate::fs::read_text;

/// A system's whole bundle of certificates is under 1 MiB.
const MAX_PEM_MIB: u64 = 4;

const PUBLIC_LABELS: &[&str] = &[
    "CERTIFICATE",
    "CERTIFICATE REQUEST",
    "DH PARAMETERS",
    "PGP PUBLIC KEY BLOCK",
    "PUBLIC KEY",
    "RSA PUBLIC KEY",
    "TRUSTED CERTIFICATE",
    "X509 CRL",
];

/// Between blocks, a run of base64 or hex this long is taken for a key. Only serial numbers are as long there.
const MIN_BARE_KEY_LENGTH: usize = 41;

/// `name` is the folded name of `path`.
pub fn is_harmless(path: &Path, name: &str) -> bool {
    if name.ends_with(".pem") || name.ends_with(".key") {
        return read_text(path, MAX_PEM_MIB).is_ok_and(|text| is_public_pem(&text));
    }
    match name {
        // A package of Kubernetes tools' source.
        "kubeconfig" => path.is_dir(),
        _ => name.contains(".env") && path.join("pyvenv.cfg").is_file(),
    }
}

/// Whether `text` has at least one block, and only blocks that are meant to be published.
fn is_public_pem(text: &str) -> bool {
    let mut pieces = text.split("-----BEGIN ");
    let preamble = pieces.next().unwrap_or_default();
    let is_public_block = |block: &str| {
        let Some((label, rest)) = block.split_once("-----") else { return false };
        let after = rest.split_once("-----END ").map(|(_, after)| after);
        PUBLIC_LABELS.contains(&label) && after.is_some_and(is_commentary)
    };
    preamble.len() < text.len() && is_commentary(preamble) && pieces.all(is_public_block)
}

fn is_commentary(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    let is_key = |word: &str| word.len() >= MIN_BARE_KEY_LENGTH && !word.bytes().all(|byte| byte.is_ascii_digit());
    // `openssl rsa -text` prints a key's numbers under the heading "Private-Key".
    !words.any(is_key) && !text.contains("Private-Key") && !text.contains("PRIVATE")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(label: &str) -> String {
        format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", "QUJD".repeat(16))
    }

    #[test]
    fn certificates_and_public_keys_are_public_whatever_the_line_ends() {
        let bundle = format!("# Issuer: CN=Example\n{}\n{}", block("CERTIFICATE"), block("PUBLIC KEY"));
        assert!(is_public_pem(&bundle));
        assert!(is_public_pem(&bundle.replace('\n', "\r\n")));
    }

    #[test]
    fn one_private_block_makes_the_whole_file_secret() {
        assert!(!is_public_pem(&(block("CERTIFICATE") + &block("EC PRIVATE KEY"))));
        assert!(!is_public_pem(&block("OpenVPN Static key V1")));
    }

    #[test]
    fn a_key_outside_any_block_is_secret() {
        assert!(!is_public_pem(""));
        assert!(!is_public_pem("0123abcd"));
        assert!(!is_public_pem(&(block("CERTIFICATE") + &"QUJD".repeat(16))));
        assert!(!is_public_pem(&format!("Private-Key: (256 bit)\npriv:\n 00:11\n{}", block("PUBLIC KEY"))));
    }
}
