//! Decodes a stream that is one JSON array, whose objects arrive one by one.

use std::ops::ControlFlow;

use super::decoder::{Decoder, Event};
use super::document::{DocumentDecoder, Gathered};

#[derive(Debug, Default)]
pub(crate) struct ArrayDecoder {
    /// The object that has begun and not ended.
    element: Option<DocumentDecoder>,
}

impl Decoder for ArrayDecoder {
    fn feed(&mut self, mut chunk: &[u8], emit: &mut dyn FnMut(Event<'_>)) -> ControlFlow<()> {
        loop {
            let element = match &mut self.element {
                Some(element) => element,
                None => {
                    let Some(start) = memchr::memchr(b'{', chunk) else { return ControlFlow::Continue(()) };
                    chunk = &chunk[start..];
                    self.element.insert(DocumentDecoder::default())
                }
            };
            match element.gather(chunk) {
                Gathered::Whole(length) => {
                    emit(Event::Data(element.bytes()));
                    (self.element, chunk) = (None, &chunk[length..]);
                }
                Gathered::Part => return ControlFlow::Continue(()),
                Gathered::TooMuch => {
                    emit(Event::Unreadable);
                    return ControlFlow::Break(());
                }
            }
        }
    }

    /// An object that was cut off cannot be read.
    fn finish(&mut self, _emit: &mut dyn FnMut(Event<'_>)) {}
}
