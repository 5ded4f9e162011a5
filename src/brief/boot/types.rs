//! What a boot packet is made from, and what it is.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::brief::plan::TouchPoint;
use crate::text::Text;

/// A section of a boot packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum BootSectionId {
    Git,
    Task,
    Plan,
    TouchPoints,
    Readiness,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BootPacketInput {
    pub task: TaskName,
    pub plan: Option<PlanSlice>,
    pub repo: ReadinessFacts,
    pub touch_points: Option<Vec<TouchPoint>>,
    pub options: Option<BootPacketOptions>,
}

#[derive(Deserialize)]
pub struct TaskName {
    pub id: Text,
}

#[derive(Deserialize)]
pub struct PlanSlice {
    pub path: Text,
    pub slice: Text,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BootPacketOptions {
    pub budget: Option<Amount>,
    pub caps: Option<IndexMap<BootSectionId, Option<Amount>>>,
    pub priority: Option<Vec<BootSectionId>>,
    pub max_touch_points: Option<Amount>,
}

/// Any number but NaN, against which nothing would ever be too long.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Amount(pub f64);

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        if number.is_nan() { Err("expected a number, got NaN") } else { Ok(Self(number)) }
    }
}

/// What the caller knows about building the repository.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ReadinessFacts {
    /// The command that checks a change. Without it, the scripts in `package.json` are listed.
    #[cfg_attr(test, ts(optional, type = "string | undefined"))]
    pub verify: Option<Text>,
}

/// Where a checkout stood at one moment.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct GitState {
    /// When this was read, in ISO form.
    pub captured_at: Text,
    /// The branch that the work will land on.
    pub base_ref: Text,
    /// The commit that `baseRef` names.
    pub base_sha: Text,
    /// The commit that is checked out.
    pub head_sha: Text,
    /// One line for each commit that the base lacks.
    pub ahead: Vec<Text>,
    /// One line for each commit of the base that names the task.
    pub landed: Vec<Text>,
    /// Open pull requests that name the task, if they were looked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_prs: Option<Vec<Text>>,
}

/// A task, as the caller's tracker has it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct TaskCard {
    /// Its id in the tracker.
    pub id: Text,
    /// Its one-line summary.
    pub title: Option<Text>,
    /// Its state, in the tracker's words.
    pub status: Option<Text>,
    /// Its size, in the tracker's units.
    #[cfg_attr(test, ts(optional, type = "string | number"))]
    pub estimate: Option<Estimate>,
    /// What must hold for it to be done.
    pub done_when: Option<Vec<Text>>,
    /// Anything else the agent should know.
    pub notes: Option<Vec<Text>>,
}

/// A string, or a number as JavaScript prints it.
pub struct Estimate(pub Text);

impl<'de> Deserialize<'de> for Estimate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string or a number")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text::from_wtf8(bytes))
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Text, E> {
                self.visit_f64(number as f64)
            }

            fn visit_f64<E>(self, number: f64) -> Result<Text, E> {
                Ok(ryu_js::Buffer::new().format(number).into())
            }
        }
        deserializer.deserialize_bytes(Visitor).map(Self)
    }
}

/// One section as it appears in the packet.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BootSection {
    /// Which section this is.
    pub id: BootSectionId,
    /// Its heading, without the `##`.
    pub title: Text,
    /// Its heading and body.
    pub text: Text,
    /// The size of `text`.
    pub tokens: f64,
    /// Whether its end was cut to fit its cap.
    pub truncated: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Omission {
    /// The section that is not there.
    pub id: BootSectionId,
    /// Why not.
    pub reason: Text,
}

/// What an agent would otherwise spend its first turns looking up.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct BootPacket {
    /// The Markdown to put in the brief.
    pub text: Text,
    /// The size of `text`.
    pub tokens: f64,
    /// The sections in `text`, in order.
    pub sections: Vec<BootSection>,
    /// The sections that could not be read, then those dropped to fit the budget.
    #[cfg_attr(test, ts(inline))]
    pub omitted: Vec<Omission>,
}
