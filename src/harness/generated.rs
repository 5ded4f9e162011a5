//! Writes the TypeScript types of `./run` and `./harness`.

use super::adapter::{Capabilities, Support};
use super::events::Event;
use super::options::*;
use super::read_only::{AgentRunOptions, AgentRunReport};
use super::result::{PermissionDenial, Reading, RunResult, Usage};
use super::status::HarnessStatus;
use crate::codegen::{assert_generated, declarations};

const IMPORTS: &str = r#"import type { CanUseTool, HarnessEvent, HostTool } from "../harness/types.js";
import type { Changes } from "./changes.js";
import type { FailureKind } from "./errors.js";
import type { ResolvedLimits } from "./limits.js";
import type { ToolIntent } from "./policy.js";
"#;

#[test]
fn generated_types_are_fresh() {
    let inputs = declarations!(HarnessConfig, RunOptions, SubagentSpec, McpServer, SourceDescriptor, AgentRunOptions)
        .replace(" | null", " | undefined")
        .replace("Array<", "ReadonlyArray<");
    let names = declarations!(ProviderName, Effort, OperationKind, SourceKind, SettingsMode, McpTransport, Support);
    let outputs =
        declarations!(Capabilities, HarnessStatus, Event, RunResult, AgentRunReport, Usage, PermissionDenial, Reading);
    assert_generated("js/generated/harness.ts", &[IMPORTS, &inputs, &names, &outputs].concat());
}
