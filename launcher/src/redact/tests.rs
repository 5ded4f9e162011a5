//! In a sample, `«…»` marks what must be hidden, and `§` stands for 40 drawn letters and digits.

use fastrand::Rng;

use super::*;

fn drawn(random: &mut Rng, length: usize) -> String {
    (0..length).map(|_| random.alphanumeric()).collect()
}

/// The text of `sample`, and what must come of it.
fn expand(sample: &str) -> (String, String) {
    let mut random = Rng::with_seed(7);
    let sample: String =
        sample.chars().map(|char| if char == '§' { drawn(&mut random, 40) } else { char.into() }).collect();
    let expected = sample.split(['«', '»']).step_by(2).collect::<Vec<_>>().join(PLACEHOLDER);
    (sample.replace(['«', '»'], ""), expected)
}

fn check_with(values: &[&str], samples: &[&str]) {
    let redactor = Redactor::new(&values.iter().map(|&value| value.to_owned()).collect::<Vec<_>>());
    for sample in samples {
        let (text, expected) = expand(sample);
        assert_eq!(redactor.redact(&text), expected);
        assert_eq!(redactor.redact(&expected), expected);
        for piece_bytes in [1, 7, 1000] {
            assert_eq!(streamed(&redactor, text.as_bytes(), piece_bytes), expected.as_bytes());
        }
    }
}

fn check(samples: &[&str]) {
    check_with(&[], samples);
}

fn streamed(redactor: &Redactor, text: &[u8], piece_bytes: usize) -> Vec<u8> {
    let (mut stream, mut output) = (redactor.stream(), Vec::new());
    text.chunks(piece_bytes).for_each(|piece| stream.push(piece, &mut output));
    stream.finish(&mut output);
    output
}

#[test]
fn a_known_value_is_hidden_wherever_it_stands() {
    check_with(&["blue-heron-42", "blue-heron-42-b"], &["x«blue-heron-42»y, é«blue-heron-42-b»\n«blue-heron-42»"]);
}

#[test]
fn a_short_word_is_hidden_only_as_a_word() {
    check_with(&["heron"], &["«heron» herons toheron \x1b[32m«heron»\x1b[0m a\\n«heron» mysql -p«heron»"]);
}

#[test]
fn a_value_of_several_lines_is_hidden_line_by_line() {
    check_with(&["first line\r\n}\r\nsecond line"], &["1: «first line»\n2: }\n3: «second line»\n"]);
}

#[test]
fn tokens_are_known_by_their_prefix() {
    check(&[
        "«ghp_§» «sk-ant-api03-§», (\"«xoxb-§»\") a\\n«npm_§»",
        "https://host/«glpat-§»/x «AKIAQ7ZX4MK2WJ9RB5TV».",
    ]);
}

#[test]
fn a_signed_web_token_is_hidden_and_a_source_map_is_not() {
    check(&["«eyJ§.eyJ§.§».", "//# sourceMappingURL=data:application/json;base64,eyJ§§"]);
}

#[test]
fn words_and_examples_with_a_prefix_are_kept() {
    check(&["npm_config_user_agent_and_some_more_long_words_here sk-learn-classification-report task-§"]);
    check(&["AKIAIOSFODNN7EXAMPLE ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx §/sk-§"]);
}

#[test]
fn a_token_is_known_by_the_word_before_it() {
    check(&["Authorization: Bearer «§»", "AUTHORIZATION: basic «§==»", "deploy --api-key «§» --commit §"]);
}

#[test]
fn a_password_in_a_url_is_hidden() {
    check(&["postgres://app:«hunter2»@db/x", "redis://:«p@ss#w9»@cache:6379", "https://«§»@host/r.git (fetch)"]);
    check(&["https://«§»:x-oauth-basic@host", "amqp://u:«§/§»@host", "https://hooks.slack.com/services/«T0/B0/§»"]);
}

#[test]
fn urls_with_no_real_password_are_kept() {
    check(&["postgres://postgres:postgres@db https://user:${TOKEN}@host https://user:password@host ssh://git@host:22"]);
    check(&["http://localhost:4873/@scope/name https://host/a:b@c http://[::1]:80/@x https://§@o1.ingest.sentry.io/2"]);
}

#[test]
fn a_name_gives_a_value_away_in_every_syntax() {
    check(&["export ACME_KEY=«§»", "{\"clientSecret\":\"«§»\",\"a\":1}", "  api_key: «§» # live", "'token' => '«§»',"]);
    check(&["<password>«§»</password>", "GET /x?access_token=«§»&page=2", "const API_KEY: &str = \"«§»\";"]);
    check(&["{\\\"secret\\\": \\\"«§»\\\"}", "AccountKey=«§==»;Suffix=x", "env[\"API_KEY\"] = \"«§»\""]);
    check(&["src/a.ts:3:token := \"«§»\"", "{ token: \x1b[32m'«§»'\x1b[39m }", "app.api.key=«§»"]);
}

#[test]
fn a_chosen_password_is_hidden() {
    check(&["DB_PASSWORD=«Xk9#mP2$vL»\n", "password: \"«Winter2031!»\"", "Server=db;Pwd=«q7Zx4mK2w»;"]);
}

#[test]
fn code_and_fixtures_under_such_names_are_kept() {
    check(&[
        "password: \"password\", token: \"test-token\", secret: \"my-super-secret-key\", password: 'P@ssw0rd123!'",
        "const token = await getAccessToken2(ctx);\npassword = self.cfg.db1_pw\nsecret: Sha256HmacKey,",
        "API_KEY=your-api-key-goes-here\nTOKEN=${{ secrets.GITHUB_TOKEN }}\nNODE_ENV=development",
        "token=e.t.xq.zz.kk.jj.qq.wx;password:0===e?t.a1:n.b2,nextPageToken: \"§\"",
    ]);
}

#[test]
fn hashes_and_ids_are_kept() {
    check(&[
        "\"integrity\": \"sha512-§§==\", checksum = \"9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08\"",
        "id: 7c9e6679-7425-40de-944b-e07fc1f90ae7, key: \"§\", publicKey: \"§\"",
        "-----BEGIN CERTIFICATE-----\n§§\n-----END CERTIFICATE-----",
    ]);
}

fn private_key(line_start: &str, line_end: &str) -> String {
    let lines =
        ["-----BEGIN RSA PRIVATE KEY-----", "«§/§»", "«§+§»", "«q7Zx4w==»", "-----END RSA PRIVATE KEY-----", "§"];
    lines.map(|line| format!("{line_start}{line}{line_end}")).concat()
}

#[test]
fn a_private_key_is_hidden_whatever_stands_around_its_lines() {
    for (start, end) in [("", "\n"), ("", "\r\n"), ("+", "\n"), ("-", "\n"), ("  12\t", "\n"), ("a/k8s.txt:3:", "\n")] {
        check(&[&private_key(start, end)]);
    }
    check(&[&private_key("", "\\n"), &private_key("  \"", "\\n\" +\n"), &private_key("", " ")]);
}

#[test]
fn a_mention_of_a_private_key_hides_nothing() {
    let code = "return parse(text);\n".repeat(40);
    check(&[&format!("if (text.startsWith(\"-----BEGIN PRIVATE KEY-----\"))\n{code}\"§\"")]);
}

#[test]
fn bytes_that_are_not_text_pass_unchanged() {
    let mut random = Rng::with_seed(3);
    let bytes: Vec<u8> = (0..300_000).map(|_| random.u8(..)).collect();
    assert!(streamed(&Redactor::default(), &bytes, 4096) == bytes);
}

#[test]
fn a_value_is_hidden_across_every_cut_of_an_endless_line() {
    let value = drawn(&mut Rng::with_seed(5), 10_000);
    let output =
        streamed(&Redactor::new(std::slice::from_ref(&value)), format!("{value} ").repeat(90).as_bytes(), 5000);
    assert_eq!(String::from_utf8(output).unwrap().replace(PLACEHOLDER, ""), " ".repeat(90));
}

#[test]
fn a_pause_passes_on_a_prompt_and_keeps_back_half_a_secret() {
    let redactor = Redactor::new(&["blue heron flies".to_owned()]);
    let (mut stream, mut output) = (redactor.stream(), Vec::new());
    for (piece, expected) in [("Name? ", "Name? "), ("is blue her", "is "), ("on flies", PLACEHOLDER), (" ghp_q7", " ")]
    {
        stream.push(piece.as_bytes(), &mut output);
        stream.flush_idle(&mut output);
        assert_eq!(std::mem::take(&mut output), expected.as_bytes());
    }
    while stream.wants_flush() {
        stream.flush_idle(&mut output);
    }
    assert_eq!(output, b"ghp_q7");
}

#[test]
fn any_mix_of_syntax_keeps_its_lines_and_streams_as_it_reads() {
    let parts =
        "token|password|=|:|>|\"|\\| |\n|://|@|/|é|\x1b[|m|sk-|eyJ|.|-----BEGIN PRIVATE KEY|+|str|%|1|§|Bearer ";
    let parts: Vec<_> = parts.split('|').map(|part| expand(part).0).collect();
    let (mut random, redactor) = (Rng::with_seed(11), Redactor::new(&["1111".to_owned()]));
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..14)).map(|_| parts[random.usize(..parts.len())].as_str()).collect();
        let redacted = redactor.redact(&text);
        assert_eq!(redacted.matches('\n').count(), text.matches('\n').count(), "{text:?}");
        assert_eq!(streamed(&redactor, text.as_bytes(), random.usize(1..20)), redacted.as_bytes(), "{text:?}");
    }
}
