//! A local model's `tokenizer.json`, as the counter.

use std::fs;
use std::path::Path;

use pleat_core::TokenCounter;
use pleat_core::text::count::O200k;
use pleat_core::text::encoding::to_utf8;
use tokenizers::{EncodeOptions, Override, Tokenizer};

pub(crate) struct TokenizerFile(Tokenizer);

impl TokenizerFile {
    pub(crate) fn read(path: &Path) -> Result<Self, tokenizers::Error> {
        tokenizers::from_str(&to_utf8(fs::read(path)?)?).map(Self)
    }
}

impl TokenCounter for TokenizerFile {
    fn count(&self, text: &str) -> u64 {
        // A file may be set up to cut or pad each text to the length that its model was trained on.
        let options = EncodeOptions::no_specials().with_padding(Override::Off).with_truncation(Override::Off);
        match self.0.encode(text, &options).wait() {
            Ok(encodings) => encodings.iter().map(|encoding| encoding.ids().len() as u64).sum(),
            // A vocabulary with no token for the unknown cannot encode every text.
            Err(_) => O200k.count(text),
        }
    }
}
