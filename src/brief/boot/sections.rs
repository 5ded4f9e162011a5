//! What each section says, before it is cut to its cap.

use indexmap::{IndexMap, IndexSet};
use memchr::memchr_iter;
use serde_json::value::RawValue;

use super::Readers;
use super::types::{BootPacketInput, BootSectionId, GitState, TaskCard};
use crate::brief::fence::fenced;
use crate::brief::lines::{lines, without_bom};
use crate::brief::plan::{self, TouchPoint};
use crate::text::Text;

const DEFAULT_MAX_TOUCH_POINTS: usize = 8;
const CONTEXT_LINES: usize = 15;
const CHECK_SCRIPTS: [&str; 5] = ["verify:changed", "build", "typecheck", "lint", "test"];
const INSTALL_COMMANDS: [(&str, &str); 3] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("package-lock.json", "npm ci"),
    ("yarn.lock", "yarn install --frozen-lockfile"),
];

/// A section whose body can be cut after any of its pieces.
pub struct Draft {
    pub title: Text,
    text: Vec<u8>,
    piece_ends: Vec<usize>,
    fence_label: Option<&'static str>,
}

impl Draft {
    fn of_lines(title: Vec<u8>, text: Vec<u8>) -> Self {
        let piece_ends = memchr_iter(b'\n', &text).chain([text.len()]).collect();
        Self { title: Text::from_wtf8(title), text, piece_ends, fence_label: None }
    }

    pub fn piece_count(&self) -> usize {
        self.piece_ends.len()
    }

    /// The first `pieces`, fenced after cutting so that the fence always closes.
    pub fn body(&self, pieces: usize) -> Vec<u8> {
        let kept = &self.text[..self.piece_ends[..pieces].last().copied().unwrap_or(0)];
        self.fence_label.map_or_else(|| kept.to_vec(), |label| fenced(label, kept))
    }
}

pub struct Drafter<'a, R> {
    input: BootPacketInput,
    plan_excerpt: Option<Vec<u8>>,
    touch_points: Vec<TouchPoint>,
    readers: &'a R,
}

impl<'a, R: Readers> Drafter<'a, R> {
    pub fn new(mut input: BootPacketInput, max_touch_points: Option<usize>, readers: &'a R) -> Result<Self, R::Error> {
        let plan_excerpt = match &input.plan {
            Some(plan) => readers
                .read_file(&plan.path)?
                .and_then(|file| plan::slice_excerpt(file.as_bytes(), plan.slice.as_bytes())),
            None => None,
        };
        let touch_points = match input.touch_points.take() {
            Some(given) => given.into_iter().take(max_touch_points.unwrap_or(usize::MAX)).collect(),
            None => plan::touch_points(plan_excerpt.as_deref().unwrap_or_default())
                .take(max_touch_points.unwrap_or(DEFAULT_MAX_TOUCH_POINTS))
                .collect(),
        };
        Ok(Self { input, plan_excerpt, touch_points, readers })
    }

    pub fn draft(&self, id: BootSectionId) -> Result<Option<Draft>, R::Error> {
        Ok(match id {
            BootSectionId::Git => self.readers.git_state(&self.input.task.id)?.map(git),
            BootSectionId::Task => self.readers.read_task(&self.input.task.id)?.map(task),
            BootSectionId::Plan => self.plan(),
            BootSectionId::TouchPoints => self.excerpts()?,
            BootSectionId::Readiness => Some(self.readiness()?),
        })
    }

    pub fn why_missing(&self, id: BootSectionId) -> Text {
        match id {
            BootSectionId::Git => "git state unreadable".into(),
            BootSectionId::Task => Text::from_wtf8([b"task ", self.input.task.id.as_bytes(), b" not found"].concat()),
            BootSectionId::Plan => "no plan file or no slice in it".into(),
            BootSectionId::TouchPoints | BootSectionId::Readiness => "no readable touch points".into(),
        }
    }

    fn plan(&self) -> Option<Draft> {
        let title = [b"Plan slice ", self.input.plan.as_ref()?.slice.as_bytes()].concat();
        Some(Draft { fence_label: Some("plan"), ..Draft::of_lines(title, self.plan_excerpt.clone()?) })
    }

    fn excerpts(&self) -> Result<Option<Draft>, R::Error> {
        let (mut text, mut piece_ends) = (Vec::new(), Vec::new());
        for point in &self.touch_points {
            let Some(file) = self.readers.read_file(&point.path)? else { continue };
            let line = point.line.unwrap_or(1.0) as usize;
            let first = line.saturating_sub(CONTEXT_LINES).max(1);
            let shown: Vec<&[u8]> =
                lines(file.as_bytes()).take(line.saturating_add(CONTEXT_LINES)).skip(first - 1).collect();
            let gap: &[u8] = if text.is_empty() { b"" } else { b"\n\n" };
            text.extend([gap, b"### ", point.path.as_bytes(), format!(":{first}\n").as_bytes()].concat());
            text.extend(fenced("excerpt", &shown.join(&b'\n')));
            piece_ends.push(text.len());
        }
        Ok((!text.is_empty()).then(|| Draft { title: "Touch points".into(), text, piece_ends, fence_label: None }))
    }

    fn readiness(&self) -> Result<Draft, R::Error> {
        let installed = if self.readers.exists(&"node_modules".into())? { "present" } else { "absent" };
        let mut body = format!("node_modules: {installed}").into_bytes();
        for (lockfile, command) in INSTALL_COMMANDS {
            if self.readers.exists(&lockfile.into())? {
                push_line(&mut body, "Install: ", Some(&command.into()));
                break;
            }
        }
        match &self.input.repo.verify {
            Some(verify) => push_line(&mut body, "Verify: ", Some(verify)),
            None => {
                let manifest = self.readers.read_file(&"package.json".into())?;
                push_line(&mut body, "Scripts: ", manifest.and_then(check_scripts).as_ref());
            }
        }
        body.extend(self.capability_rows()?);
        Ok(Draft::of_lines("Readiness".into(), body))
    }

    /// The rows of `CAPABILITIES.md` for the packages that the touch points are in.
    fn capability_rows(&self) -> Result<Vec<u8>, R::Error> {
        let packages: IndexSet<&[u8]> =
            self.touch_points.iter().filter_map(|point| between(point.path.as_bytes(), b"packages/", b"/")).collect();
        let table = if packages.is_empty() { None } else { self.readers.read_file(&"CAPABILITIES.md".into())? };
        let table = table.unwrap_or_default();
        let mut first_rows = IndexMap::new();
        for (package, row) in lines(table.as_bytes()).filter_map(|row| Some((between(row, b"| [`", b"`]")?, row))) {
            first_rows.entry(package).or_insert(row);
        }
        let rows: Vec<&[u8]> = packages.iter().filter_map(|package| first_rows.get(package).copied()).collect();
        Ok(if rows.is_empty() { Vec::new() } else { [&b"\nCAPABILITIES rows:\n"[..], &rows.join(&b'\n')].concat() })
    }
}

fn between<'a>(text: &'a [u8], start: &[u8], end: &[u8]) -> Option<&'a [u8]> {
    let rest = text.strip_prefix(start)?;
    Some(&rest[..memchr::memmem::find(rest, end)?])
}

fn check_scripts(manifest: Text) -> Option<Text> {
    // Raw values, because `JSON.parse` takes numbers, depths and repeated keys that typed parsing refuses.
    let members = |json| serde_json::from_slice::<IndexMap<Text, &RawValue>>(json).ok();
    let manifest = manifest.lossy();
    let scripts = members(without_bom(manifest.as_bytes()))?.swap_remove(&Text::from("scripts"))?;
    let scripts = members(scripts.get().as_bytes())?;
    let present: Vec<&str> =
        CHECK_SCRIPTS.into_iter().filter(|&name| scripts.contains_key(&Text::from(name))).collect();
    (!present.is_empty()).then(|| present.join(", ").into())
}

fn git(state: GitState) -> Draft {
    let list = |items: &[Text]| if items.is_empty() { "none".into() } else { bullets(items) };
    let base = state.base_ref.as_bytes();
    let mut body = [b"Base: ", base, b" ", state.base_sha.as_bytes(), b"\nHEAD: ", state.head_sha.as_bytes()].concat();
    body.extend([b"\n", base, b"..HEAD: ", list(&state.ahead).as_bytes()].concat());
    push_line(&mut body, "Base commits naming the task: ", Some(&list(&state.landed)));
    push_line(&mut body, "Open PRs naming the task: ", state.open_prs.as_deref().map(list).as_ref());
    let advice = b"; run your own git fetch before relying on it)";
    Draft::of_lines([b"Git state (captured ", state.captured_at.as_bytes(), advice].concat(), body)
}

fn task(card: TaskCard) -> Draft {
    let list = |items: Option<Vec<Text>>| items.filter(|items| !items.is_empty()).map(|items| bullets(&items));
    let mut body = card.id.into_bytes();
    if let Some(title) = card.title {
        body.extend([b": ", title.as_bytes()].concat());
    }
    push_line(&mut body, "Status: ", card.status.as_ref());
    push_line(&mut body, "Estimate: ", card.estimate.map(|estimate| estimate.0).as_ref());
    push_line(&mut body, "Done when:", list(card.done_when).as_ref());
    push_line(&mut body, "Notes:", list(card.notes).as_ref());
    Draft::of_lines("Task card".into(), body)
}

fn bullets(items: &[Text]) -> Text {
    Text::from_wtf8(items.iter().flat_map(|item| [b"\n- ", item.as_bytes()]).collect::<Vec<_>>().concat())
}

fn push_line(body: &mut Vec<u8>, label: &str, value: Option<&Text>) {
    if let Some(value) = value {
        body.extend([b"\n", label.as_bytes(), value.as_bytes()].concat());
    }
}
