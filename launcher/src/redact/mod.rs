//! Takes secret values out of text.

use std::borrow::Cow;
use std::time::Duration;

/// What stands in for a secret.
pub const PLACEHOLDER: &str = "[secret hidden by agent-dispatch]";

/// How long a stream may be quiet before [`Stream::flush_idle`] is due.
pub const IDLE_TIME: Duration = Duration::from_millis(100);

/// Whether `text` holds the placeholder, so that writing it could replace a real value.
pub fn holds_placeholder(text: &str) -> bool {
    text.contains(PLACEHOLDER)
}

#[derive(Clone, Debug, Default)]
pub struct Redactor {
    values: Vec<String>,
}

impl Redactor {
    pub fn new(values: &[String]) -> Self {
        Self { values: values.iter().filter(|value| !value.is_empty()).cloned().collect() }
    }

    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        for value in &self.values {
            if text.contains(value) {
                text = Cow::Owned(text.replace(value, PLACEHOLDER));
            }
        }
        text
    }

    pub fn stream(&self) -> Stream<'_> {
        Stream { redactor: self, held: Vec::new() }
    }
}

/// Filters bytes that arrive in pieces. Each method appends what is safe to pass on to `output`.
pub struct Stream<'r> {
    redactor: &'r Redactor,
    held: Vec<u8>,
}

impl Stream<'_> {
    pub fn push(&mut self, bytes: &[u8], output: &mut Vec<u8>) {
        self.held.extend_from_slice(bytes);
        if bytes.ends_with(b"\n") {
            self.flush_idle(output);
        }
    }

    /// Whether [`Self::flush_idle`] has anything to do.
    pub fn wants_flush(&self) -> bool {
        !self.held.is_empty()
    }

    /// Passes on an unfinished line, such as a prompt. More may follow.
    pub fn flush_idle(&mut self, output: &mut Vec<u8>) {
        output.extend_from_slice(self.redactor.redact(&String::from_utf8_lossy(&self.held)).as_bytes());
        self.held.clear();
    }

    /// Passes on everything. The stream can be used again.
    pub fn finish(&mut self, output: &mut Vec<u8>) {
        self.flush_idle(output);
    }
}
