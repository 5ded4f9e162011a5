//! A date and time that names one instant.

use std::fmt::{self, Display};

use chrono::NaiveDate;
use serde::de::{self, Unexpected};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::fault::Fault;
use super::value::Str;

/// An instant, with the text that named it.
#[derive(Clone, Debug)]
pub struct Instant {
    written: Str,
    pub epoch_ms: f64,
}

#[derive(Debug, PartialEq)]
enum Refusal {
    DateAlone,
    NoZone,
    NotOnTheCalendar,
    Malformed,
}

impl Display for Instant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.written.fmt(formatter)
    }
}

impl Serialize for Instant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.written.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Instant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Str::deserialize(deserializer)?;
        match epoch_ms(written.as_bytes()) {
            Ok(epoch_ms) => Ok(Self { written, epoch_ms: epoch_ms as f64 }),
            Err(refusal) => Err(de::Error::custom(refusal.explain(&written.to_string()))),
        }
    }
}

impl Refusal {
    fn explain(self, text: &str) -> String {
        let expected = |what: &str| Fault::expected(what, Unexpected::Str(text)).to_string();
        match self {
            Self::DateAlone => format!(
                "\"{text}\" is ambiguous without a time and a zone; write \"{text}T00:00:00Z\" for the start of that day in UTC"
            ),
            Self::NoZone => format!(
                "\"{text}\" is ambiguous without a zone; write \"{text}Z\" for UTC, or an offset as in \"{text}+02:00\""
            ),
            Self::NotOnTheCalendar => expected("a date, time and offset that exist"),
            Self::Malformed => expected("a date, time and zone such as \"2030-01-31T18:00:00Z\""),
        }
    }
}

/// Reads RFC 3339, and the spellings of it that still name one instant: no seconds, or no colon in the offset.
/// chrono's own parsers would also take leap seconds and signed years, which JavaScript's `Date` does not agree on.
fn epoch_ms(text: &[u8]) -> Result<i64, Refusal> {
    let mut rest = Scanner(text);
    let (year, month, day) = (rest.digits(4)?, rest.after(b"-")?.digits(2)?, rest.after(b"-")?.digits(2)?);
    let date = NaiveDate::from_ymd_opt(year as i32, month, day).ok_or(Refusal::NotOnTheCalendar)?;
    if rest.0.is_empty() {
        return Err(Refusal::DateAlone);
    }
    let (hour, minute) = (rest.after(b"Tt ")?.digits(2)?, rest.after(b":")?.digits(2)?);
    let (second, millisecond) = if rest.skip(b":") { (rest.digits(2)?, rest.fraction_ms()?) } else { (0, 0) };
    let time = date.and_hms_milli_opt(hour, minute, second, millisecond).ok_or(Refusal::NotOnTheCalendar)?;
    let offset_minutes = rest.offset_minutes()?;
    if !rest.0.is_empty() {
        return Err(Refusal::Malformed);
    }
    Ok(time.and_utc().timestamp_millis() - offset_minutes * 60_000)
}

struct Scanner<'a>(&'a [u8]);

impl Scanner<'_> {
    fn skip(&mut self, any_of: &[u8]) -> bool {
        let found = self.0.first().is_some_and(|byte| any_of.contains(byte));
        self.0 = &self.0[usize::from(found)..];
        found
    }

    fn after(&mut self, any_of: &[u8]) -> Result<&mut Self, Refusal> {
        if self.skip(any_of) { Ok(self) } else { Err(Refusal::Malformed) }
    }

    fn digits(&mut self, count: usize) -> Result<u32, Refusal> {
        let digits = self.0.split_off(..count).filter(|digits| digits.iter().all(u8::is_ascii_digit));
        digits.map(decimal).ok_or(Refusal::Malformed)
    }

    fn fraction_ms(&mut self) -> Result<u32, Refusal> {
        if !self.skip(b".") {
            return Ok(0);
        }
        let count = self.0.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = self.0.split_off(..count).filter(|_| count > 0).ok_or(Refusal::Malformed)?;
        Ok(decimal(digits.iter().chain(b"00").take(3)))
    }

    fn offset_minutes(&mut self) -> Result<i64, Refusal> {
        let sign = match self.0.split_off_first() {
            None => return Err(Refusal::NoZone),
            Some(b'Z' | b'z') => return Ok(0),
            Some(b'+') => 1,
            Some(b'-') => -1,
            Some(_) => return Err(Refusal::Malformed),
        };
        let hours = self.digits(2)?;
        self.skip(b":");
        let minutes = self.digits(2)?;
        if hours > 23 || minutes > 59 {
            return Err(Refusal::NotOnTheCalendar);
        }
        Ok(sign * i64::from(hours * 60 + minutes))
    }
}

fn decimal<'a>(digits: impl IntoIterator<Item = &'a u8>) -> u32 {
    digits.into_iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_instant_reads_the_same() {
        for text in [
            "2030-01-01T10:00:00Z",
            "2030-01-01T10:00Z",
            "2030-01-01 10:00:00z",
            "2030-01-01t12:00:00+0200",
            "2030-01-01T06:30:00.0009-03:30",
        ] {
            assert_eq!(epoch_ms(text.as_bytes()), Ok(1_893_492_000_000), "{text}");
        }
    }

    #[test]
    fn refuses_what_names_no_single_instant() {
        for (text, refusal) in [
            ("2030-01-01", Refusal::DateAlone),
            ("2030-01-01T10:00:00.5", Refusal::NoZone),
            ("2030-02-29T10:00:00Z", Refusal::NotOnTheCalendar),
            ("2030-01-01T24:00:00Z", Refusal::NotOnTheCalendar),
            ("2016-12-31T23:59:60Z", Refusal::NotOnTheCalendar),
            ("2030-01-01T10:00:00+24:00", Refusal::NotOnTheCalendar),
            ("2030-01-01T10:00:00.Z", Refusal::Malformed),
            ("2030-01-01T10:00.5Z", Refusal::Malformed),
            ("2030-01-01T10:00:00Z\n", Refusal::Malformed),
            ("01/02/2030", Refusal::Malformed),
            ("", Refusal::Malformed),
        ] {
            assert_eq!(epoch_ms(text.as_bytes()), Err(refusal), "{text}");
        }
    }
}
