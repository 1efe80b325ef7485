//! Finds where JSON values end, without decoding or validating them. Safe on any bytes.

use memchr::memchr2;

/// The extent of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The offset just past the value.
    pub end: usize,
    /// How deeply its arrays and objects nest.
    pub depth: usize,
}

/// The offset of the first byte at or after `at` that is not white space.
pub fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while matches!(bytes.get(at), Some(b' ' | b'\n' | b'\r' | b'\t')) {
        at += 1;
    }
    at
}

/// The extent of the value that starts at `start`, or `None` if there is none or it never ends.
pub fn value(bytes: &[u8], start: usize) -> Option<Extent> {
    match bytes.get(start)? {
        b'"' => Some(Extent { end: string_end(bytes, start)?, depth: 0 }),
        b'{' | b'[' => container(bytes, start),
        _ => {
            let in_scalar = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
            let length = bytes[start..].iter().take_while(in_scalar).count();
            (length > 0).then_some(Extent { end: start + length, depth: 0 })
        }
    }
}

/// The offset of the value of the first member called `name`, in the object that starts at or after `at`.
pub(crate) fn member(bytes: &[u8], at: usize, name: &str) -> Option<usize> {
    first_member(bytes, at, &[name]).map(|(_, start)| start)
}

/// Like [`member`], for the first member that has one of several `names`, and with its name.
pub(crate) fn first_member<'n>(bytes: &[u8], at: usize, names: &[&'n str]) -> Option<(&'n str, usize)> {
    let mut at = skip_space(bytes, at);
    while matches!(bytes.get(at)?, b'{' | b',') {
        let key = skip_space(bytes, at + 1);
        let key_end = value(bytes, key)?.end;
        let start = skip_space(bytes, skip_space(bytes, key_end) + 1);
        if let Some(name) = names.iter().find(|name| bytes.get(key + 1..key_end - 1) == Some(name.as_bytes()))
        {
            return Some((name, start));
        }
        at = skip_space(bytes, value(bytes, start)?.end);
    }
    None
}

fn container(bytes: &[u8], mut at: usize) -> Option<Extent> {
    let (mut open, mut depth) = (0_usize, 0);
    loop {
        match bytes.get(at)? {
            b'"' => at = string_end(bytes, at)? - 1,
            b'{' | b'[' => {
                open += 1;
                depth = depth.max(open);
            }
            b'}' | b']' if open == 1 => return Some(Extent { end: at + 1, depth }),
            b'}' | b']' => open -= 1,
            _ => {}
        }
        at += 1;
    }
}

fn string_end(bytes: &[u8], quote: usize) -> Option<usize> {
    let mut at = quote + 1;
    loop {
        at += memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}
