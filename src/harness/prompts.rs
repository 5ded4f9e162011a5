//! Layering prompt modules into a prompt.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::options::{OperationKind, ProviderName, SourceDescriptor};
use super::{invalid, word};
use crate::brief::fence::fence_around;
use crate::error::Result;

const MAX_MODULE_MIB: u64 = 1;

/// What to assemble a prompt for.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AssemblePromptOptions {
    /// Picks `operations/<operation>.md`.
    pub operation: OperationKind,
    /// Picks `sources/<kind>.md`, and is described in `userPrompt`. Only `absorb` needs one.
    #[cfg_attr(test, ts(optional, type = "SourceDescriptor | undefined"))]
    pub source: Option<SourceDescriptor>,
    /// Adds `sources/<kind>-<provider>.md`, if there is one.
    #[cfg_attr(test, ts(optional, type = "ProviderName | undefined"))]
    pub provider: Option<ProviderName>,
    /// A folder of your own modules, used instead of the package's.
    #[cfg_attr(test, ts(optional, type = "string | undefined"))]
    pub dir: Option<PathBuf>,
}

/// A prompt, as `run` takes it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PromptBundle {
    /// The system prompt, from the most general block to the most specific.
    pub system_blocks: Vec<String>,
    /// The task for this run.
    pub user_prompt: String,
}

/// `options.dir` is relative to `host_cwd`. Without one, the modules come from `shipped`.
pub fn assemble(options: &AssemblePromptOptions, shipped: &Path, host_cwd: &Path) -> Result<PromptBundle> {
    if options.operation == OperationKind::Absorb && options.source.is_none() {
        return Err(invalid("options.source", "is required for absorb"));
    }
    let mut modules =
        vec![("base/wiki-doctrine".to_owned(), true), (format!("operations/{}", word(options.operation)), true)];
    if let Some(source) = &options.source {
        let stem = format!("sources/{}", word(source.kind));
        let flavour = options.provider.map(|provider| (format!("{stem}-{}", word(provider)), false));
        modules.extend([(stem, true)].into_iter().chain(flavour));
    }

    let folder = options.dir.as_ref().map_or_else(|| shipped.to_owned(), |dir| host_cwd.join(dir));
    let mut system_blocks = Vec::new();
    for (stem, is_required) in modules {
        let path = folder.join(stem + ".md");
        match read_module(&path) {
            Ok(text) if text.is_empty() => {}
            Ok(text) => system_blocks.push(text),
            Err(error) if error.kind() == ErrorKind::NotFound && !is_required => {}
            Err(error) => return Err(invalid("options.dir", format!("cannot read {}: {error}", path.display()))),
        }
    }
    Ok(PromptBundle { system_blocks, user_prompt: task(options) })
}

fn read_module(path: &Path) -> io::Result<String> {
    Ok(crate::text::trim(&crate::fs::read_exact_text(path, MAX_MODULE_MIB)?).replace("\r\n", "\n"))
}

fn task(options: &AssemblePromptOptions) -> String {
    let order = match options.operation {
        OperationKind::Build => "Build the wiki for the repository in the working folder.",
        OperationKind::Absorb => "Absorb the source below into the wiki of the repository in the working folder.",
        OperationKind::Garden => "Garden the wiki of the repository in the working folder.",
    };
    let Some(source) = &options.source else { return order.to_owned() };
    // As JSON strings, so that a line break in a name cannot pass for a line of ours.
    let mut lines = vec![format!("{order}\n\nSource kind: {}", word(source.kind))];
    lines.extend(source.paths.iter().flatten().map(|path| format!("Path: {}", json!(path))));
    lines.extend(source.range.iter().map(|range| format!("Range: {}", json!(range))));
    lines.extend(source.url.iter().map(|url| format!("URL: {}", json!(url))));
    lines.extend(source.size.iter().map(|size| format!("Size: {size} bytes")));
    if let Some(summary) = &source.summary {
        let (before, after) = fence_around("summary", summary.as_bytes());
        lines.push(format!("\n{before}{summary}{after}"));
    }
    lines.join("\n")
}
