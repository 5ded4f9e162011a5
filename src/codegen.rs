//! Files generated from Rust are committed. A test checks each one, and `npm run generate` rewrites them.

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

/// Fails unless the file at `path`, relative to the crate, holds `content`.
pub fn assert_generated(path: &str, content: &str) {
    let header =
        if path.ends_with(".ts") { "// Generated from Rust by `npm run generate`. Do not edit.\n" } else { "" };
    let expected = format!("{header}{content}");
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&file, &expected).unwrap();
    }
    assert!(fs::read_to_string(&file).is_ok_and(|found| found == expected), "{path} is stale: run `npm run generate`");
}
