//! `assemblePrompt`.

use std::path::Path;

use napi::bindgen_prelude::Unknown;
use napi_derive::napi;

use super::read::read_exact;
use super::to_json;
use crate::error::Class::AgentInvalidArgumentError;
use crate::harness::prompts::assemble;

#[napi(catch_unwind)]
pub fn assemble_prompt(options: Unknown, shipped: String, host_cwd: String) -> napi::Result<String> {
    let options = read_exact(options, "options", AgentInvalidArgumentError)?;
    Ok(to_json(&assemble(&options, Path::new(&shipped), Path::new(&host_cwd))?))
}
