//! Finds media in typed blocks, however deep it sits.

use std::borrow::Cow;

use crate::history::message::{Media, MediaKind, Part};
use crate::wire::json::{Json, Object};

/// The media that `block` is, if it is any.
pub(super) fn of_block(block: &Object<'_>) -> Option<Media> {
    let kind = match &*block.text("type") {
        "image" | "image_url" | "input_image" | "computer_screenshot" => MediaKind::Image,
        // A document given as text is read, and billed, as text.
        "document" if block.get("source").is_some_and(|source| is_plain_source(&source.object())) => {
            return None;
        }
        "document" | "file" | "input_file" => MediaKind::Document,
        "audio" | "audio_url" | "input_audio" => MediaKind::Audio,
        "video" | "video_url" | "input_video" => MediaKind::Video,
        _ => return None,
    };
    let data = inline_data(block).unwrap_or_default();
    Some(of_data_url(&data).unwrap_or_else(|| Media::from_base64(kind, &data)))
}

fn is_plain_source(source: &Object<'_>) -> bool {
    matches!(&*source.text("type"), "text" | "content")
}

fn inline_data<'a>(block: &Object<'a>) -> Option<Cow<'a, str>> {
    const HOLDERS: [&str; 8] =
        ["source", "image_url", "file", "file_data", "input_audio", "audio_url", "video_url", "data"];
    let holder = HOLDERS.iter().find_map(|name| block.get(name))?;
    let inner = holder.object();
    let data = ["data", "url", "file_data"].iter().find_map(|name| inner.get(name)).unwrap_or(holder);
    data.as_str().filter(|data| !data.starts_with("http"))
}

/// Gateways send any kind of file as an `image_url`, so the URL's own type has the last word.
fn of_data_url(url: &str) -> Option<Media> {
    let (header, encoded) = url.strip_prefix("data:")?.split_once(',')?;
    Some(Media::from_base64(MediaKind::of_media_type(header.strip_suffix(";base64")?), encoded))
}

/// The texts and the media in values of a shape that pleat does not know.
#[derive(Default)]
pub(in crate::dialect) struct LooseContent<'a> {
    texts: Vec<Cow<'a, str>>,
    media: Vec<Media>,
}

impl<'a> LooseContent<'a> {
    /// Looks through `values`, except under the names that `skip` picks.
    pub(in crate::dialect) fn within(values: impl Iterator<Item = Json<'a>>, skip: fn(&str) -> bool) -> Self {
        let mut content = Self::default();
        values.for_each(|value| content.add(value, skip));
        content
    }

    pub(in crate::dialect) fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.media.is_empty()
    }

    /// The texts as one part of `kind`, and then the media.
    pub(in crate::dialect) fn into_parts(self, kind: &str) -> Vec<Part> {
        let texts = Part::Other { kind: kind.to_owned(), text: self.texts.join("\n") };
        [texts].into_iter().chain(self.media.into_iter().map(Part::Media)).collect()
    }

    fn add(&mut self, value: Json<'a>, skip: fn(&str) -> bool) {
        let (object, text) = (value.object(), value.as_str());
        if let Some(media) = text.as_deref().map_or_else(|| of_block(&object), of_data_url) {
            return self.media.push(media);
        }
        self.texts.extend(text);
        let members = object.iter().filter(|(name, _)| !skip(name)).map(|(_, member)| member);
        members.chain(value.elements()).for_each(|child| self.add(child, skip));
    }
}
