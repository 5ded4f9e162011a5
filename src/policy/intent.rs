//! What a run may do, and the Claude Code tools that do it.

use serde::{Deserialize, Serialize};

/// A kind of work an agent may do. Intents decide which tools exist; the policy decides each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum ToolIntent {
    ReadRepo,
    SearchRepo,
    WriteWiki,
    WriteRepo,
    ReadOnlyShell,
    Shell,
    Subagents,
    Web,
    Mcp,
}

impl ToolIntent {
    /// Claude Code's built-in tools for this intent. An MCP server names its own.
    pub fn tools(self) -> &'static [&'static str] {
        match self {
            Self::ReadRepo => &["Read"],
            Self::SearchRepo => &["Glob", "Grep"],
            Self::WriteWiki => &["Write", "Edit"],
            Self::WriteRepo => &["Write", "Edit", "NotebookEdit"],
            Self::ReadOnlyShell | Self::Shell => &["Bash"],
            Self::Subagents => &["Agent"],
            Self::Web => &["WebFetch", "WebSearch"],
            Self::Mcp => &[],
        }
    }

    /// Whether holding this intent gives everything that `other` does.
    pub fn covers(self, other: Self) -> bool {
        self == other
            || matches!((self, other), (Self::WriteRepo, Self::WriteWiki) | (Self::Shell, Self::ReadOnlyShell))
    }
}
