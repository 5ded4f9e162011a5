//! Writes the TypeScript types of `./run` and `./harness`.

use crate::codegen::{declarations, emit};
use crate::confinement::Held;
use crate::harness::adapter::{Capabilities, Support};
use crate::harness::events::Event;
use crate::harness::options::*;
use crate::harness::read_only::{AgentRunOptions, AgentRunReport};
use crate::harness::result::{PermissionDenial, Reading, RunResult, Usage};
use crate::harness::status::HarnessStatus;

const IMPORTS: &str = r#"import type { Attachment, CanUseTool, HarnessEvent, HostTool } from "../harness/types.js";
import type { Changes } from "./changes.js";
import type { FailureKind } from "./errors.js";
import type { ResolvedLimits } from "./limits.js";
import type { ToolIntent } from "./policy.js";
"#;

#[test]
#[ignore = "run by `npm run generate`"]
fn types() {
    let inputs = declarations!(HarnessConfig, RunOptions, SubagentSpec, McpServer, SourceDescriptor, AgentRunOptions)
        .replace(" | null", " | undefined")
        .replace("Array<", "ReadonlyArray<");
    let names = declarations!(
        ProviderName,
        Effort,
        OperationKind,
        SourceKind,
        SettingsMode,
        McpTransport,
        RevertMode,
        Held,
        Support
    );
    let outputs =
        declarations!(Capabilities, HarnessStatus, Event, RunResult, AgentRunReport, Usage, PermissionDenial, Reading);
    emit("js/generated/harness.ts", &[IMPORTS, &inputs, &names, &outputs].concat());
}
