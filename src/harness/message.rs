//! What a caller says to the agent: text, with images and documents.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::adapter::Support;
use super::invalid;
use super::plan::Plan;
use crate::error::Result;
use crate::text::shortened;

const MAX_TEXT_BYTES: usize = 16 << 20;
/// For all of one message's attachments. As base64 that is about the 32 MB that a request to the API may have.
const MAX_ATTACHMENTS_MIB: u64 = 24;
const PDF: &str = "application/pdf";
const MEDIA_TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", PDF];
const SUPPORTED: &str = "a PNG, JPEG, GIF, WebP or PDF";

/// A message as the caller gave it.
#[derive(Debug, Deserialize)]
pub struct GivenMessage {
    pub text: String,
    pub attachments: Option<Vec<GivenAttachment>>,
}

/// A file to read, or bytes that JavaScript has written as base64.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GivenAttachment {
    path: Option<PathBuf>,
    data: Option<String>,
    media_type: Option<String>,
}

/// A message that is ready for the CLI.
pub struct UserMessage {
    pub text: String,
    pub attachments: Vec<Attachment>,
}

#[derive(Debug)]
pub struct Attachment {
    pub media_type: &'static str,
    pub base64: String,
}

impl Attachment {
    pub fn is_pdf(&self) -> bool {
        self.media_type == PDF
    }
}

pub fn check_text(text: &str, name: &str) -> Result<()> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(invalid(name, format!("larger than {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    if crate::text::trim(text).is_empty() {
        return Err(invalid(name, "is empty"));
    }
    Ok(())
}

impl GivenMessage {
    pub fn load(self, plan: &Plan) -> Result<UserMessage> {
        Ok(UserMessage { text: self.text, attachments: load_attachments(self.attachments.unwrap_or_default(), plan)? })
    }
}

/// Reads the files among them, and checks them all.
pub fn load_attachments(given: Vec<GivenAttachment>, plan: &Plan) -> Result<Vec<Attachment>> {
    let mut attachments = Vec::new();
    let mut bytes = 0;
    for (index, mut given) in given.into_iter().enumerate() {
        let name = format!("attachments[{index}]");
        given.path = given.path.map(|path| plan.host.resolve(&path, &name)).transpose()?;
        let attachment = given.load().map_err(|fault| invalid(&name, fault))?;
        if attachment.is_pdf() && plan.capabilities().pdf_attachments == Support::None {
            return Err(invalid(&name, format!("{} takes no PDF ({PDF})", plan.cli.name.provider().program)));
        }
        bytes += attachment.base64.len() as u64 / 4 * 3;
        if bytes > MAX_ATTACHMENTS_MIB << 20 {
            return Err(invalid("attachments", format!("together larger than {MAX_ATTACHMENTS_MIB} MiB")));
        }
        attachments.push(attachment);
    }
    Ok(attachments)
}

impl GivenAttachment {
    /// For a tool's result. The error completes "the image …".
    pub fn into_image(self) -> Result<Attachment, String> {
        match self.load()? {
            attachment if attachment.is_pdf() => Err("is a PDF".to_owned()),
            attachment => Ok(attachment),
        }
    }

    fn load(self) -> Result<Attachment, String> {
        if let Some(declared) = self.media_type.as_deref().filter(|declared| !MEDIA_TYPES.contains(declared)) {
            return Err(format!("is of type {}, not {SUPPORTED}", shortened(declared)));
        }
        // The bytes decide the type. The API refuses a mislabelled image, and then every later turn of the session.
        match (self.path, self.data) {
            (Some(path), None) => {
                let shown = shortened(&path.to_string_lossy()).into_owned();
                let bytes = crate::fs::read_capped(&path, MAX_ATTACHMENTS_MIB)
                    .map_err(|error| format!("cannot read {shown}: {error}"))?;
                let media_type = media_type_of(&bytes).ok_or_else(|| format!("{shown} is not {SUPPORTED}"))?;
                Ok(Attachment { media_type, base64: BASE64_STANDARD.encode(bytes) })
            }
            (None, Some(base64)) => {
                if base64.len() as u64 / 4 * 3 > MAX_ATTACHMENTS_MIB << 20 {
                    return Err(format!("is larger than {MAX_ATTACHMENTS_MIB} MiB"));
                }
                let start = BASE64_STANDARD.decode(&base64.as_bytes()[..base64.len().min(16)]).unwrap_or_default();
                let media_type = media_type_of(&start).ok_or_else(|| format!("does not hold {SUPPORTED}"))?;
                Ok(Attachment { media_type, base64 })
            }
            _ => Err("needs either a path, or data and a mediaType".to_owned()),
        }
    }
}

fn media_type_of(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some(PDF),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn data(bytes: &[u8], media_type: &str) -> GivenAttachment {
        GivenAttachment { path: None, data: Some(BASE64_STANDARD.encode(bytes)), media_type: Some(media_type.into()) }
    }

    #[test]
    fn the_bytes_correct_a_wrong_label() {
        assert_eq!(data(b"RIFF0000WEBPVP8 and more", "image/png").load().unwrap().media_type, "image/webp");
    }

    #[test]
    fn another_type_is_refused_by_name() {
        assert!(data(b"<svg/>", "image/svg+xml").load().unwrap_err().contains("image/svg+xml"));
    }

    #[test]
    fn bytes_that_are_no_image_are_refused() {
        assert!(data(b"hello", "image/png").load().is_err());
        assert!(data(b"", "image/png").load().is_err());
    }

    #[test]
    fn a_tool_cannot_return_a_pdf_as_an_image() {
        assert_eq!(data(b"%PDF-1.7", PDF).into_image().unwrap_err(), "is a PDF");
    }
}
