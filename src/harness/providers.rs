//! The one place that knows every provider.

use super::adapter::Provider;
use super::options::ProviderName;
use super::{claude, codex};

impl ProviderName {
    pub fn provider(self) -> &'static Provider {
        match self {
            Self::Claude => &claude::PROVIDER,
            Self::Codex => &codex::PROVIDER,
        }
    }
}
