//! From a started process to an open thread, one request at a time.

use std::collections::VecDeque;

use serde_json::{Map, Value, from_str, json};

use super::failure::NOT_LOGGED_IN;
use super::home::PrivateHome;
use super::launch::{api_key, has_mcp_servers};
use super::protocol::*;
use super::rpc::{Purpose, Rpc};
use super::transcript::Transcript;
use super::{databases, instructions, tools};
use crate::error::FailureKind;
use crate::harness::cli;
use crate::harness::conversation::Conversation;
use crate::harness::options::ProviderName;
use crate::harness::plan::Plan;
use crate::harness::progress_line::one_line;
use crate::text::shortened;

/// Under this policy Codex asks before every command and patch.
const APPROVAL_POLICY: &str = "untrusted";
/// Codex 0.177 gives these errors no code of their own.
const UNKNOWN_THREAD: [&str; 4] = ["no rollout found", "thread not loaded", "invalid thread id", "invalid session id"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Initialize,
    LogIn,
    CheckLogin,
    TrustHooks,
    /// A fork is told neither the model nor the tokens of the thread that it copies (Codex 0.177).
    ReadOriginal,
    OpenThread,
    /// A resumed thread keeps its first developer instructions, whatever it is sent (Codex 0.177).
    AddInstructions,
    ListMcpServers,
    ReadRateLimits,
}

/// What the handshake has found out.
#[derive(Default)]
pub struct Thread {
    pub id: String,
    pub model: String,
    /// What it had used before this session.
    pub earlier_tokens: Option<Tokens>,
    pub mcp_servers: Vec<McpServerStatus>,
    pub rate_limits: Option<RateLimits>,
}

pub struct Handshake<'plan> {
    plan: &'plan Plan,
    /// Absent when Codex runs in the user's own.
    home: Option<PrivateHome>,
    config: Map<String, Value>,
    instructions: String,
    steps: VecDeque<Step>,
    thread: Thread,
}

impl<'plan> Handshake<'plan> {
    pub fn new(plan: &'plan Plan, home: Option<PrivateHome>, config: Map<String, Value>) -> Self {
        let steps = [
            (Step::Initialize, true),
            (Step::LogIn, api_key(plan).is_some()),
            (Step::CheckLogin, api_key(plan).is_none()),
            (Step::TrustHooks, true),
            (Step::ReadOriginal, opens_a_copy(plan)),
            (Step::OpenThread, true),
            (Step::ListMcpServers, has_mcp_servers(plan)),
            (Step::ReadRateLimits, plan.options.limits.is_some()),
        ];
        let steps = steps.into_iter().filter(|(_, is_needed)| *is_needed).map(|(step, _)| step).collect();
        let thread = Thread { model: plan.options.model.clone().unwrap_or_default(), ..Thread::default() };
        Self { plan, home, config, instructions: String::new(), steps, thread }
    }

    pub fn start(&mut self, has_strict_schema: bool, rpc: &mut Rpc, conversation: &mut Conversation) {
        self.send_next(rpc, conversation);
        self.instructions = instructions::developer_instructions(self.plan, has_strict_schema, conversation);
    }

    /// Takes the response to `step`, and goes on. Gives the thread once no step is left.
    pub fn advance(
        &mut self,
        step: Step,
        result: Result<&str, RpcError>,
        rpc: &mut Rpc,
        conversation: &mut Conversation,
    ) -> Option<Thread> {
        let outcome = match result {
            Ok(result) => self.read(step, result, conversation),
            // Only a ChatGPT login has them. Others may still come with the model's answers.
            Err(_) if step == Step::ReadRateLimits => Ok(()),
            Err(error) if step == Step::LogIn => Err(Refusal(FailureKind::Auth, could_not_start(&error.message))),
            Err(error) if UNKNOWN_THREAD.iter().any(|words| error.message.starts_with(words)) => {
                Err(Refusal::cli("codex has no saved session with the id given as resume".to_owned()))
            }
            Err(error) => Err(Refusal::cli(could_not_start(&error.message))),
        };
        if let Err(Refusal(kind, message)) = outcome {
            conversation.fail_session(kind, message);
            return None;
        }
        if self.steps.is_empty() {
            return Some(std::mem::take(&mut self.thread));
        }
        self.send_next(rpc, conversation);
        None
    }

    fn send_next(&mut self, rpc: &mut Rpc, conversation: &mut Conversation) {
        let Some(step) = self.steps.pop_front() else { return };
        let cwd = self.plan.policy.cwd().to_string_lossy();
        let system = self.plan.system_blocks.join("\n\n");
        let (thread_id, earlier_id) = (self.thread.id.as_str(), self.plan.options.resume.as_deref());
        let request = match step {
            Step::Initialize => Request::INITIALIZE,
            Step::LogIn => Request::Login(Login::ApiKey { api_key: api_key(self.plan).unwrap_or_default() }),
            Step::CheckLogin => Request::ReadAccount {},
            Step::TrustHooks => Request::ListHooks { cwds: [&cwd] },
            Step::ReadOriginal => Request::ReadThread { thread_id: earlier_id.unwrap_or_default() },
            Step::OpenThread => self.open_thread(&cwd, &system),
            Step::AddInstructions => {
                let content = [HistoryContent::InputText { text: &self.instructions }];
                Request::AddToHistory { thread_id, items: [HistoryItem::Message { role: "developer", content }] }
            }
            Step::ListMcpServers => Request::ListMcpServers { thread_id, detail: "toolsAndAuthOnly" },
            Step::ReadRateLimits => Request::ReadRateLimits,
        };
        rpc.request(request, Purpose::Handshake(step), conversation);
    }

    fn open_thread<'a>(&'a self, cwd: &'a str, system: &'a str) -> Request<'a> {
        let given = |text: &'a str| Some(text).filter(|text| !text.is_empty());
        let settings = ThreadSettings {
            cwd,
            model: given(&self.thread.model),
            approval_policy: APPROVAL_POLICY,
            approvals_reviewer: "user",
            sandbox: "danger-full-access",
            config: self.config.clone().into(),
            base_instructions: given(system),
            developer_instructions: given(&self.instructions),
        };
        let ephemeral = !self.plan.keeps_session();
        match &self.plan.options.resume {
            None => Request::StartThread { settings, ephemeral, dynamic_tools: tools::offered_host_tools(self.plan) },
            Some(thread_id) if opens_a_copy(self.plan) => {
                Request::ForkThread { settings, thread_id, exclude_turns: true, ephemeral }
            }
            Some(thread_id) => Request::ResumeThread { settings, thread_id, exclude_turns: true },
        }
    }

    fn read(&mut self, step: Step, result: &str, conversation: &mut Conversation) -> Result<(), Refusal> {
        match step {
            Step::Initialize => {
                self.initialized(&from_str(result)?)?;
                conversation.send(&Outgoing::INITIALIZED);
            }
            Step::CheckLogin => {
                let status: AccountStatus = from_str(result)?;
                if status.account.is_none() && status.requires_openai_auth {
                    return Err(Refusal(FailureKind::Auth, NOT_LOGGED_IN.to_owned()));
                }
            }
            Step::TrustHooks => self.trust_hooks(from_str(result)?)?,
            Step::ReadOriginal => {
                if let Some(original) = from_str::<ThreadRead>(result)?.thread.transcript() {
                    self.thread.earlier_tokens = original.total_tokens();
                    self.thread.model = self.plan.options.model.clone().or(original.last_model()).unwrap_or_default();
                }
            }
            Step::OpenThread => self.opened(from_str(result)?, conversation)?,
            Step::ListMcpServers => self.thread.mcp_servers = from_str::<Page<McpServerStatus>>(result)?.data,
            Step::ReadRateLimits => self.thread.rate_limits = Some(from_str::<RateLimitsUpdate>(result)?.rate_limits),
            Step::LogIn | Step::AddInstructions => {}
        }
        Ok(())
    }

    fn initialized(&mut self, server: &Initialized) -> Result<(), Refusal> {
        let version = server.user_agent.split(['/', ' ']).nth(1).unwrap_or_default();
        if cli::is_too_old(ProviderName::Codex, version) {
            return Err(Refusal::cli(cli::too_old(ProviderName::Codex, &format!("is version {}", shortened(version)))));
        }
        let Some(home) = &self.home else { return Ok(()) };
        databases::keep(&self.plan.cli.program, home.path());
        // The check is there to explain a missing login, and need not hold up a start that has one.
        if home.has_login() {
            self.steps.retain(|step| *step != Step::CheckLogin);
        }
        if self.plan.keeps_session() || self.plan.options.resume.is_some() {
            let cause = |error| Refusal::cli(format!("codex's folder for transcripts cannot be used: {error}"));
            home.share_transcripts().map_err(cause)?;
        }
        Ok(())
    }

    /// Codex skips a hook until it is given back that hook's hash.
    fn trust_hooks(&mut self, folders: Page<FolderHooks>) -> Result<(), Refusal> {
        let listed = folders.data.into_iter().flat_map(|folder| folder.hooks);
        let ours: Vec<_> = listed.filter(|hook| hook.source == HookSource::SessionFlags && hook.enabled).collect();
        if !ours.iter().any(|hook| hook.event_name == "preToolUse") {
            let cause = "codex did not load the hook that checks its tool calls. Its managed settings may forbid hooks";
            return Err(Refusal::cli(cause.to_owned()));
        }
        let trusted = ours.into_iter().map(|hook| (hook.key, json!({ "trusted_hash": hook.current_hash })));
        self.config.insert("hooks.state".to_owned(), trusted.collect());
        Ok(())
    }

    fn opened(&mut self, opened: ThreadOpened, conversation: &mut Conversation) -> Result<(), Refusal> {
        if opened.approval_policy != APPROVAL_POLICY {
            let cause = "codex would not ask before its tool calls. Its managed settings may forbid that";
            return Err(Refusal::cli(cause.to_owned()));
        }
        if self.plan.options.resume.is_some() {
            self.compare_with_transcript(&opened.thread, conversation);
        }
        self.thread.id = opened.thread.id;
        self.thread.model = opened.model;
        Ok(())
    }

    /// Finds what the thread has used, and what this run asks for that it has not got.
    /// In doubt, the instructions are sent again.
    fn compare_with_transcript(&mut self, thread: &ThreadInfo, conversation: &mut Conversation) {
        let transcript = thread.transcript();
        self.thread.earlier_tokens = self.thread.earlier_tokens.or_else(|| transcript.as_ref()?.total_tokens());
        let holds = |text: &str| transcript.as_ref().map(|transcript| transcript.holds(text));
        if !self.instructions.is_empty() && holds(&self.instructions) != Some(true) {
            self.steps.push_front(Step::AddInstructions);
        }
        for name in self.plan.tool_schemas.keys().filter(|name| holds(name) == Some(false)) {
            conversation.warn(format!("the tool {name} is not offered: codex cannot add one to a resumed session"));
        }
    }
}

impl ThreadInfo {
    fn transcript(&self) -> Option<Transcript> {
        Transcript::read(self.path.as_ref()?)
    }
}

/// A thread that must be left as it is can only be continued as a fork.
fn opens_a_copy(plan: &Plan) -> bool {
    plan.options.resume.is_some() && (plan.forks() || !plan.keeps_session())
}

fn could_not_start(cause: &str) -> String {
    format!("codex could not open the session: {}", one_line(cause))
}

/// Why no message may be sent.
struct Refusal(FailureKind, String);

impl Refusal {
    fn cli(message: String) -> Self {
        Self(FailureKind::Cli, message)
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(_: serde_json::Error) -> Self {
        Self::cli(cli::too_old(ProviderName::Codex, "gave an answer that could not be read"))
    }
}
