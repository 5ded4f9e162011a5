//! `judgeToolCall`.

use std::path::Path;

use napi::bindgen_prelude::Unknown;
use napi_derive::napi;

use super::read::{read, read_exact};
use crate::error::Class::AgentInvalidArgumentError;
use crate::policy::{Policy, PolicyOptions, ToolCall, Verdict};

/// The reason for denying `call`, or nothing if it may run. `host_cwd` is empty if that folder has been deleted.
#[napi(catch_unwind)]
pub fn denial_reason(
    options: Unknown,
    call: Unknown,
    host_cwd: String,
    home: Option<String>,
) -> napi::Result<Option<String>> {
    let mut options: PolicyOptions = read_exact(options, "options", AgentInvalidArgumentError)?;
    let call: ToolCall = read(call, "call", AgentInvalidArgumentError)?;
    options.cwd = Path::new(&host_cwd).join(options.cwd);
    if options.cwd.is_relative() {
        let fault = "invalid cwd: it is relative, and this process's own folder has been deleted";
        return Err(AgentInvalidArgumentError.error(fault).into());
    }
    Ok(match Policy::new(options, home.as_deref().map(Path::new))?.judge(&call.tool, &call.input) {
        Verdict::Allow => None,
        Verdict::Deny(reason) => Some(reason),
    })
}
