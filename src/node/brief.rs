//! The data fence, the stable prefix and the boot packet.

use napi::bindgen_prelude::{Either, FromNapiValue, Function, JsObjectValue, Object, Unknown, Utf16String};
use napi::{Env, Result};
use napi_derive::napi;
use serde::de::DeserializeOwned;

use super::read::read;
use super::to_json;
use crate::brief::boot::{self, Amount, Checkout, GitState, Readers, TaskCard};
use crate::brief::prefix::{self, PrefixSection, PrefixViolation, StablePrefixOptions};
use crate::brief::{fence, plan};
use crate::error::Class;
use crate::process::Waker;
use crate::text::Text;

/// A string on its way out. Only one with lone surrogates has to be widened to UTF-16.
type JsText = Either<String, Utf16String>;

fn js_text(wtf8: impl Into<Vec<u8>>) -> JsText {
    let widen = |bytes| Either::B(Text::from_wtf8(bytes).to_utf16().into());
    String::from_utf8(wtf8.into()).map_or_else(|error| widen(error.into_bytes()), Either::A)
}

fn argument<T: DeserializeOwned>(value: Unknown, name: &str) -> Result<T> {
    Ok(read(value, name, Class::TypeError)?)
}

fn utf16(text: Unknown) -> Result<Utf16String> {
    Ok(Utf16String::from_unknown(text).map_err(|_| Class::TypeError.error("invalid text: expected a string"))?)
}

/// The text itself never comes back: JavaScript puts it between the two parts without copying it.
#[napi(catch_unwind)]
pub fn fence_around(label: Unknown, text: Unknown) -> Result<(String, String)> {
    let label: String = argument(label, "label")?;
    fence::check_label(&label)?;
    Ok(fence::fence_around(&label, &utf16(text)?))
}

/// `[start, end]`. No JavaScript string is too long for a `u32`.
#[napi(catch_unwind)]
pub fn last_json_body(text: Unknown) -> Result<Option<(u32, u32)>> {
    Ok(fence::last_json_body(&utf16(text)?).map(|body| (body.start as u32, body.end as u32)))
}

fn prefix_arguments(sections: Unknown, options: Unknown) -> Result<(Vec<PrefixSection>, StablePrefixOptions)> {
    Ok((argument(sections, "sections")?, argument::<Option<_>>(options, "options")?.unwrap_or_default()))
}

#[napi(catch_unwind)]
pub fn lint_prefix_sections(sections: Unknown, options: Unknown) -> Result<String> {
    let (sections, options) = prefix_arguments(sections, options)?;
    Ok(to_json(&prefix::lint(&sections, &options)))
}

/// `[text, hash]`, or the violations as JSON.
#[napi(catch_unwind)]
pub fn stable_prefix(sections: Unknown, options: Unknown) -> Result<Either<(JsText, String), String>> {
    let (sections, options) = prefix_arguments(sections, options)?;
    Ok(match prefix::stable_prefix(&sections, &options) {
        Ok(prefix) => Either::A((js_text(prefix.text.into_bytes()), prefix.hash)),
        Err(violations) => Either::B(to_json(&violations)),
    })
}

#[napi(catch_unwind)]
pub fn prefix_lint_message(violations: Unknown) -> Result<JsText> {
    Ok(js_text(prefix::lint_message(&argument::<Vec<PrefixViolation>>(violations, "violations")?).into_bytes()))
}

#[napi(catch_unwind)]
pub fn plan_slice_excerpt(plan: Unknown, slice: Unknown) -> Result<Option<JsText>> {
    let (plan, slice): (Text, Text) = (argument(plan, "plan")?, argument(slice, "slice")?);
    Ok(plan::slice_excerpt(plan.as_bytes(), slice.as_bytes()).map(js_text))
}

#[napi(catch_unwind)]
pub fn touch_points_in(text: Unknown, limit: Unknown) -> Result<String> {
    let text: Text = argument(text, "text")?;
    let limit = argument::<Option<f64>>(limit, "limit")?.map_or(usize::MAX, |limit| limit as usize);
    Ok(to_json(&plan::touch_points(text.as_bytes()).take(limit).collect::<Vec<_>>()))
}

struct Callbacks<'env> {
    readers: Object<'env>,
    count_tokens: Option<Function<'env, JsText, Unknown<'env>>>,
}

impl Callbacks<'_> {
    fn call<T: DeserializeOwned>(&self, name: &str, text: &Text) -> Result<T> {
        let reader: Function<JsText, Unknown> = self.readers.get_named_property(name)?;
        argument(reader.call(js_text(text.as_bytes()))?, &format!("readers.{name}()"))
    }
}

impl Readers for Callbacks<'_> {
    type Error = napi::Error;

    fn read_file(&self, path: &Text) -> Result<Option<Text>> {
        self.call("readFile", path)
    }

    fn exists(&self, path: &Text) -> Result<bool> {
        self.call("exists", path)
    }

    fn git_state(&self, task_id: &Text) -> Result<Option<GitState>> {
        self.call("gitState", task_id)
    }

    fn read_task(&self, task_id: &Text) -> Result<Option<TaskCard>> {
        self.call("readTask", task_id)
    }

    fn count_tokens(&self, text: &Text) -> Result<f64> {
        match &self.count_tokens {
            Some(count) => Ok(argument::<Amount>(count.call(js_text(text.as_bytes()))?, "options.countTokens()")?.0),
            None => Ok(boot::estimate_tokens(text)),
        }
    }
}

#[napi(catch_unwind)]
pub fn boot_packet<'env>(
    input: Unknown,
    readers: Object<'env>,
    count_tokens: Option<Function<'env, JsText, Unknown<'env>>>,
) -> Result<String> {
    Ok(to_json(&boot::boot_packet(argument(input, "input")?, &Callbacks { readers, count_tokens })?))
}

#[napi(catch_unwind)]
pub fn checkout_has(options: Unknown, path: Unknown) -> Result<bool> {
    Ok(argument::<Checkout>(options, "options")?.exists(&argument::<String>(path, "path")?)?)
}

#[napi(catch_unwind)]
pub fn checkout_file(options: Unknown, path: Unknown) -> Result<Option<String>> {
    Ok(argument::<Checkout>(options, "options")?.read_file(&argument::<String>(path, "path")?)?)
}

#[napi(catch_unwind)]
pub fn checkout_git_state(env: &Env, options: Unknown, task_id: Unknown, now: String, host: Unknown) -> Result<String> {
    let checkout: Checkout = argument(options, "options")?;
    let waker = Waker::default();
    // A Worker that is being terminated refuses this call, which is the only sign of it.
    let stop_if_terminated = || {
        if env.strict_equals(options, options).is_err() {
            waker.stop();
        }
    };
    let task_id: String = argument(task_id, "taskId")?;
    Ok(to_json(&checkout.git_state(&task_id, now.into(), &argument(host, "host")?, &waker, &stop_if_terminated)))
}
