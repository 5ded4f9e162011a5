//! Writes the TypeScript declaration of the addon from the `#[napi]` signatures under `src/node/`.
//!
//! It reads them as text, so an export must be a plain `pub fn` rather than the output of a macro. A Rust type that is
//! not listed here, and is no `type` alias in the same file or a `pub` one in another, becomes `unknown`.

use std::collections::HashMap;
use std::fs;

use regex::Regex;
use walkdir::WalkDir;

use crate::codegen::emit;

const PRELUDE: &str = "
/** A native object, which JavaScript can only hand back. */
export type External<Name extends string> = { readonly external: Name };

/** How native work answers: with a failure for `errorFrom`, or with a value. */
export type Callback<T> = (failure: string | null, value: T) => void;
";

type Aliases<'a> = HashMap<&'a str, &'a str>;

fn aliases<'a>(source: &'a str, visibility: &str) -> Aliases<'a> {
    let alias = Regex::new(&format!(r"(?m)^{visibility}type (\w+)[^=]*=\s*([^;]+);")).unwrap();
    alias.captures_iter(source).map(|found| found.extract::<2>().1.into()).collect()
}

/// Splits at the commas that are outside all brackets, and leaves out lifetimes.
fn items(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).filter(|item| !item.is_empty() && !item.starts_with('\'')).collect()
}

/// `&napi::Foo<A, B>` as `Foo` and its arguments.
fn name_and_arguments(rust: &str) -> (&str, Vec<&str>) {
    let (path, arguments) = rust.strip_suffix('>').and_then(|rest| rest.split_once('<')).unwrap_or((rust, ""));
    (path.rsplit([':', '&', ' ']).next().unwrap(), items(arguments))
}

/// `absent` is how JavaScript spells `None` in this direction.
fn typescript(rust: &str, aliases: &Aliases, absent: &str) -> String {
    let each = |types: &[&str]| types.iter().map(|it| typescript(it, aliases, absent)).collect::<Vec<_>>();
    if let Some(members) = rust.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        return if members.is_empty() { "void".into() } else { format!("[{}]", each(&items(members)).join(", ")) };
    }
    let (name, arguments) = name_and_arguments(rust);
    match name {
        "String" | "JsString" | "Utf16String" | "Latin1String" => "string".into(),
        "bool" => "boolean".into(),
        "u32" | "i32" | "i64" | "f64" => "number".into(),
        "Object" => "object".into(),
        "[u8]" | "Buffer" => "Uint8Array".into(),
        "Callback" => "Callback<never>".into(),
        "Function" => "((...args: never[]) => unknown)".into(),
        "Result" => each(&arguments).remove(0),
        "Option" => format!("{} | {absent}", each(&arguments)[0]),
        "Vec" => format!("({})[]", each(&arguments)[0]),
        "Either" | "Either3" => {
            let mut choices = each(&arguments);
            choices.dedup();
            choices.join(" | ")
        }
        "External" => format!("External<{:?}>", arguments[0].trim_end_matches('>').rsplit(['<', ':']).next().unwrap()),
        _ if name.trim_end_matches("Slice").ends_with("Array") => name.trim_end_matches("Slice").into(),
        _ => aliases.get(name).map_or("unknown".into(), |meaning| typescript(meaning, aliases, absent)),
    }
}

fn camel_case(name: &str) -> String {
    let word_start = Regex::new("_(.)").unwrap();
    word_start.replace_all(name.trim_start_matches('_'), |found: &regex::Captures| found[1].to_uppercase()).into()
}

fn methods(source: &str, shared: &Aliases) -> Vec<String> {
    let mut known = shared.clone();
    known.extend(aliases(source, ""));
    let export = Regex::new(r"(?ms)^#\[napi\b.*?^pub fn (\w+)(?:<[^(]*>)?\((.*?)\)(?:\s*-> ([^{]*?))?\s*\{$").unwrap();
    let method = |found: regex::Captures| {
        let parameters: Vec<String> = items(&found[2])
            .into_iter()
            .enumerate()
            .filter_map(|(index, parameter)| {
                let (pattern, rust) = parameter.split_once(": ").unwrap();
                let name = pattern.trim_start_matches("mut ");
                let is_usable = name.starts_with(char::is_alphabetic) && name != "arguments";
                let name = if is_usable { camel_case(name) } else { format!("argument{index}") };
                let is_from_javascript = name_and_arguments(rust).0 != "Env";
                is_from_javascript.then(|| format!("{name}: {}", typescript(rust, &known, "null | undefined")))
            })
            .collect();
        let result = typescript(found.get(3).map_or("()", |it| it.as_str()), &known, "null");
        format!("  {}({}): {result};\n", camel_case(&found[1]), parameters.join(", "))
    };
    export.captures_iter(source).map(method).collect()
}

#[test]
#[ignore = "run by `npm run generate`"]
fn addon_declaration() {
    let files = WalkDir::new("src/node").into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let sources: Vec<String> = files.map(|entry| fs::read_to_string(entry.path()).unwrap()).collect();
    let shared = sources.iter().flat_map(|source| aliases(source, r"pub\S* ")).collect();
    let mut all: Vec<String> = sources.iter().flat_map(|source| methods(source, &shared)).collect();
    all.sort();
    let doc = "/** The addon's functions. An `unknown` argument is the caller's own value, which Rust checks. */";
    emit("js/generated/addon.ts", &format!("{PRELUDE}\n{doc}\nexport interface Addon {{\n{}}}\n", all.concat()));
}
