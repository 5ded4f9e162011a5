//! Reads what `ask` and `answers` print.

use serde::Serialize;

use super::dispatch_error;
use super::json::Json;
use super::verbs::results;
use crate::error::Result;
use crate::text::Text;

results! {
    /// The human's reply to a question.
    pub struct ServiceAnswer {
        /// The reply's own id.
        pub msg_id: Text,
        /// The id that `askHuman` gave.
        pub question_id: Text,
        /// Whether the question was answered or waved away.
        #[cfg_attr(test, ts(type = r#""answered" | "dismissed""#))]
        pub outcome: Text,
        /// What the human wrote.
        pub text: Text,
        /// Who replied.
        #[cfg_attr(test, ts(type = r#""human""#))]
        pub by: Text,
        /// When, in milliseconds since the epoch.
        pub at: f64,
        /// The channel that the reply came by.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub channel: Option<Text>,
        /// How the broker knows that it came from the human.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub provenance: Option<Text>,
    }

    /// One page of replies.
    pub struct AnswersPage {
        /// The replies, oldest first.
        pub answers: Vec<ServiceAnswer>,
        /// What to pass as `since` for the next page. An empty page has none.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub next: Option<Text>,
    }
}

fn parse<'a>(verb: &str, stdout: &'a str) -> Result<Json<'a>> {
    Json::parse(stdout).map_err(|_| dispatch_error(format!("agent-chat {verb} --json printed invalid JSON")))
}

pub fn read_question_id(stdout: &str) -> Result<Text> {
    let [id] = parse("ask", stdout)?.fields(&["msgId"]);
    let id = id.and_then(Json::text).filter(|id| !id.as_bytes().is_empty());
    id.ok_or_else(|| dispatch_error("agent-chat ask --json printed no msgId"))
}

pub fn read_page(stdout: &str) -> Result<AnswersPage> {
    page(parse("answers", stdout)?)
        .map_err(|detail| dispatch_error(format!("agent-chat answers --json printed an unexpected shape: {detail}")))
}

fn page(json: Json) -> Result<AnswersPage, String> {
    let [answers, next] = json.fields(&["answers", "next"]);
    let answers = answers.and_then(Json::elements).ok_or("answers is not an array")?.enumerate();
    let answers = answers.map(|(index, json)| answer(json).map_err(|fault| format!("answers[{index}].{fault}")));
    Ok(AnswersPage { answers: answers.collect::<Result<_, _>>()?, next: optional("next", next)? })
}

fn answer(json: Json) -> Result<ServiceAnswer, String> {
    let [msg_id, question_id, outcome, text, by, at, channel, provenance] =
        json.fields(&["msgId", "questionId", "outcome", "text", "by", "at", "channel", "provenance"]);
    Ok(ServiceAnswer {
        msg_id: string("msgId", msg_id)?,
        question_id: string("questionId", question_id)?,
        outcome: one_of("outcome", outcome, &["answered", "dismissed"])?,
        text: string("text", text)?,
        by: one_of("by", by, &["human"])?,
        at: at.and_then(Json::number).filter(|at| at.is_finite()).ok_or("at is not a finite number")?,
        channel: optional("channel", channel)?,
        provenance: optional("provenance", provenance)?,
    })
}

fn string(key: &str, value: Option<Json>) -> Result<Text, String> {
    value.and_then(Json::text).ok_or_else(|| format!("{key} is not a string"))
}

fn optional(key: &str, value: Option<Json>) -> Result<Option<Text>, String> {
    value.map(|value| string(key, Some(value))).transpose()
}

fn one_of(key: &str, value: Option<Json>, allowed: &[&str]) -> Result<Text, String> {
    let text = value.and_then(Json::text).filter(|text| allowed.iter().any(|&word| text == word));
    text.ok_or_else(|| format!("{key} is not {}", allowed.join(" or ")))
}
