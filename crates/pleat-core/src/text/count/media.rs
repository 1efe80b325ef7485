//! What images, documents, audio and video take. Their data is never tokenized.

use crate::Tokens;
use crate::history::message::{Media, MediaKind};

/// An image of unknown size is taken for a screenshot.
const SCREENSHOT: (u32, u32) = (1440, 900);

/// A page of a PDF is billed as its text and as a picture.
const PAGE: Tokens = Tokens(2_500);
const BYTES_PER_PAGE: u64 = 50_000;

/// The most pages that are guessed from a file's size. A larger file is more likely heavy with pictures than long,
/// and too low a guess is mended by the provider's report, while too high a one would take the file out of view.
const MOST_GUESSED_PAGES: u64 = 10;

/// 32 tokens a second, of a recording at 128 kbit/s.
const AUDIO_BYTES_PER_TOKEN: u64 = 500;
const SHORTEST_RECORDING: Tokens = Tokens(100);

/// 300 tokens a second, of a film at 2 Mbit/s. Rates differ so much that the guess is held within bounds.
const VIDEO_BYTES_PER_TOKEN: u64 = 800;
const SHORTEST_VIDEO: Tokens = Tokens(1_000);
const LONGEST_VIDEO: Tokens = Tokens(25_000);

/// What `media` takes, given a provider's formula for images. Where its data does not tell, its size must.
pub(crate) fn tokens(media: &Media, image_tokens: fn(ImageSize) -> Tokens) -> Tokens {
    let bytes = media.encoded_bytes as u64 / 4 * 3;
    match media.kind {
        MediaKind::Image => image_tokens(ImageSize::of(media.pixels.unwrap_or(SCREENSHOT))),
        MediaKind::Document => {
            PAGE * media.pages.map_or(bytes.div_ceil(BYTES_PER_PAGE).clamp(1, MOST_GUESSED_PAGES), u64::from)
        }
        MediaKind::Video => Tokens(bytes / VIDEO_BYTES_PER_TOKEN).clamp(SHORTEST_VIDEO, LONGEST_VIDEO),
        MediaKind::Audio => Tokens(bytes / AUDIO_BYTES_PER_TOKEN).max(SHORTEST_RECORDING),
    }
}

/// An image's sides, in pixels. Neither is zero.
#[derive(Clone, Copy)]
pub(crate) struct ImageSize {
    long: u64,
    short: u64,
}

impl ImageSize {
    fn of((width, height): (u32, u32)) -> Self {
        Self { long: width.max(height).max(1).into(), short: width.min(height).max(1).into() }
    }

    pub(crate) fn with_long_side_within(self, limit: u64) -> Self {
        self.shrunk(self.long, limit)
    }

    pub(crate) fn with_short_side_within(self, limit: u64) -> Self {
        self.shrunk(self.short, limit)
    }

    fn shrunk(self, side: u64, limit: u64) -> Self {
        let scale = |length: u64| (length * limit.min(side)).div_ceil(side);
        Self { long: scale(self.long), short: scale(self.short) }
    }

    /// How many squares with this side it takes to cover the image.
    pub(crate) fn squares(self, side: u64) -> u64 {
        self.long.div_ceil(side) * self.short.div_ceil(side)
    }
}
