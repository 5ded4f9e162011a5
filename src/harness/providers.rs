//! The one place that knows every provider.

use super::adapter::Provider;
use super::claude;
use super::options::ProviderName;

impl ProviderName {
    pub fn provider(self) -> &'static Provider {
        match self {
            Self::Claude | Self::Codex => &claude::PROVIDER,
        }
    }
}
