//! Every generator of a committed file. They are tests, because ts-rs is a development dependency.
//!
//! `scripts/generate.mjs` runs them, formats what they write, and then saves it or checks that it is fresh.

mod addon;
mod agent_chat;
mod brief;
mod changes;
mod doctor;
mod errors;
mod exec;
mod harness;
mod limits;
mod policy;
mod prompts;

use std::path::Path;
use std::{env, fs};

use ts_rs::{Config, TS};

/// `T` as an exported TypeScript type, with its doc comments.
pub fn declaration<T: TS>() -> String {
    let source = T::decl(&Config::new().with_large_int("number"));
    let tidy: Vec<&str> = source.lines().map(str::trim_end).collect();
    format!("\n{}export {}\n", T::docs().unwrap_or_default(), tidy.join("\n"))
}

/// The declarations of several types, in order.
macro_rules! declarations {
    ($($type:ty),+ $(,)?) => {
        [$($crate::codegen::declaration::<$type>()),+].concat()
    };
}
pub(crate) use declarations;

/// Hands over the file that belongs at `path`, relative to the project.
pub fn emit(path: &str, content: &str) {
    let folder = env::var_os("GENERATED_FOLDER").expect("run by `npm run generate`");
    let is_typescript = path.ends_with(".ts") || path.ends_with(".mts");
    let header = if is_typescript { "// Generated from Rust by `npm run generate`. Do not edit.\n" } else { "" };
    let file = Path::new(&folder).join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, format!("{header}{content}")).unwrap();
}
