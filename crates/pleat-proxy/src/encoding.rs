//! Content encodings.

use std::io::{self, Write};

use axum::http::{HeaderMap, header};

/// How a body is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Plain,
    Gzip,
    Zstd,
    Unknown,
}

impl Encoding {
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        let Some(name) = headers.get(header::CONTENT_ENCODING) else { return Self::Plain };
        match name.as_bytes().to_ascii_lowercase().as_slice() {
            b"" | b"identity" => Self::Plain,
            b"gzip" | b"x-gzip" => Self::Gzip,
            b"zstd" => Self::Zstd,
            _ => Self::Unknown,
        }
    }

    /// Decodes a whole body into `sink`, which bounds the output by failing.
    pub(crate) fn decode(self, mut body: &[u8], sink: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Plain => io::copy(&mut body, sink),
            Self::Gzip => io::copy(&mut flate2::bufread::MultiGzDecoder::new(body), sink),
            Self::Zstd => io::copy(&mut zstd::Decoder::with_buffer(body)?, sink),
            Self::Unknown => Err(io::ErrorKind::Unsupported.into()),
        }
        .map(drop)
    }

    /// As much of the start of `body` as can be decoded, up to `limit` bytes.
    pub(crate) fn decode_start(self, body: &[u8], limit: usize) -> Vec<u8> {
        let mut start = TruncatingBuffer { bytes: Vec::new(), limit };
        // What came out before the error is the answer.
        let _ = self.decode(body, &mut start);
        start.bytes
    }
}

struct TruncatingBuffer {
    bytes: Vec<u8>,
    limit: usize,
}

impl Write for TruncatingBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(&bytes[..bytes.len().min(self.limit - self.bytes.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Decodes a body into a sink as its chunks pass.
pub(crate) enum Decoder<W: Write> {
    Plain(W),
    Gzip(flate2::write::MultiGzDecoder<W>),
    Zstd(zstd::stream::write::Decoder<'static, W>),
}

impl<W: Write> Decoder<W> {
    pub(crate) fn new(encoding: Encoding, sink: W) -> Option<Self> {
        match encoding {
            Encoding::Plain => Some(Self::Plain(sink)),
            Encoding::Gzip => Some(Self::Gzip(flate2::write::MultiGzDecoder::new(sink))),
            Encoding::Zstd => zstd::stream::write::Decoder::new(sink).ok().map(Self::Zstd),
            Encoding::Unknown => None,
        }
    }

    pub(crate) fn feed(&mut self, chunk: &[u8]) -> io::Result<()> {
        let writer: &mut dyn Write = match self {
            Self::Plain(sink) => sink,
            Self::Gzip(decoder) => decoder,
            Self::Zstd(decoder) => decoder,
        };
        writer.write_all(chunk)?;
        writer.flush()
    }

    pub(crate) fn sink(&mut self) -> &mut W {
        match self {
            Self::Plain(sink) => sink,
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Zstd(decoder) => decoder.get_mut(),
        }
    }
}
