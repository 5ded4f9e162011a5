//! The binding for the `doctor` command.

use std::path::Path;

use napi::bindgen_prelude::Unknown;
use napi_derive::napi;

use super::read::read;
use super::to_json;
use crate::confinement;
use crate::error::Class;

/// Tries confinement and clean-up on this machine. It blocks, which only a command may do.
#[napi(catch_unwind)]
pub fn diagnose_confinement(launcher: String, env: Unknown) -> napi::Result<String> {
    let env = read(env, "env", Class::TypeError)?;
    Ok(to_json(&confinement::diagnose(Path::new(&launcher), &env, &|| false)))
}
