//! What images, documents and audio take. Their data is never tokenized.
//!
//! An item is counted once, for whichever model reads it, so where a provider's models differ an image is
//! counted as the dearer ones count it.

use crate::history::message::{Media, MediaKind};
use crate::{Dialect, Tokens};

/// An image of unknown size is taken for a screenshot.
const SCREENSHOT: (u32, u32) = (1440, 900);

/// A page of a PDF is billed as its text and as a picture.
const PAGE: Tokens = Tokens(2_500);
const BYTES_PER_PAGE: u64 = 50_000;

/// Past this many pages' worth of bytes, a file is more likely heavy with pictures than long.
const MOST_PAGES: u64 = 40;

/// 32 tokens a second, of a recording at 128 kbit/s.
const AUDIO_BYTES_PER_TOKEN: u64 = 500;
const SHORTEST_RECORDING: Tokens = Tokens(100);

pub(crate) fn tokens(dialect: Dialect, media: &Media) -> Tokens {
    let bytes = media.encoded_bytes as u64 / 4 * 3;
    match media.kind {
        MediaKind::Image => image_tokens(dialect, Size::of(media.pixels.unwrap_or(SCREENSHOT))),
        MediaKind::Document => PAGE * bytes.div_ceil(BYTES_PER_PAGE).clamp(1, MOST_PAGES),
        MediaKind::Audio => Tokens(bytes / AUDIO_BYTES_PER_TOKEN).max(SHORTEST_RECORDING),
    }
}

fn image_tokens(dialect: Dialect, size: Size) -> Tokens {
    match dialect {
        Dialect::Messages => claude_patches(size),
        Dialect::Chat | Dialect::Responses => openai_patches(size).max(openai_tiles(size)),
    }
}

/// Claude 4.7 and later.
fn claude_patches(size: Size) -> Tokens {
    Tokens(size.with_long_side_within(2_576).squares(28).min(4_784))
}

/// GPT-5.2 and later, with the limit of GPT-5.5.
fn openai_patches(size: Size) -> Tokens {
    Tokens((size.squares(32).min(10_000) * 6).div_ceil(5))
}

/// GPT-4o and GPT-4.1.
fn openai_tiles(size: Size) -> Tokens {
    Tokens(85 + 170 * size.with_long_side_within(2_048).with_short_side_within(768).squares(512))
}

/// An image's sides, in pixels. Neither is zero.
#[derive(Clone, Copy)]
struct Size {
    long: u64,
    short: u64,
}

impl Size {
    fn of((width, height): (u32, u32)) -> Self {
        Self { long: width.max(height).max(1).into(), short: width.min(height).max(1).into() }
    }

    fn with_long_side_within(self, limit: u64) -> Self {
        self.shrunk(self.long, limit)
    }

    fn with_short_side_within(self, limit: u64) -> Self {
        self.shrunk(self.short, limit)
    }

    fn shrunk(self, side: u64, limit: u64) -> Self {
        let scale = |length: u64| (length * limit.min(side)).div_ceil(side);
        Self { long: scale(self.long), short: scale(self.short) }
    }

    /// How many squares with this side it takes to cover the image.
    fn squares(self, side: u64) -> u64 {
        self.long.div_ceil(side) * self.short.div_ceil(side)
    }
}
