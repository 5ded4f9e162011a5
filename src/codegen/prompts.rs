//! Writes the types of `assemblePrompt`.

use crate::codegen::{declarations, emit};
use crate::harness::prompts::{AssemblePromptOptions, PromptBundle};

#[test]
#[ignore = "run by `npm run generate`"]
fn types() {
    let imports = "import type { OperationKind, ProviderName, SourceDescriptor } from \"./harness.js\";\n";
    emit("js/generated/prompts.ts", &[imports, &declarations!(AssemblePromptOptions, PromptBundle)].concat());
}
