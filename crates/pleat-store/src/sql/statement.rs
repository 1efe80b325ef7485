//! A statement and its parameters.
//!
//! Statements use SQLite's spelling for the things that the backends spell differently: `?1` for a parameter,
//! `json_each(?1) AS value` for the elements of a list, and `IN (/* each */ SELECT ... /* end */)` for values that
//! must each be looked up in an index, whatever the planner would guess. Strings are stored as bytes, so that they
//! may hold NUL and sort the same everywhere.

use pleat_core::{Digest, Handle, Timestamp};

use crate::records::EntryKind;

/// Makes a [`Statement`] of some SQL and the values of its parameters.
macro_rules! sql {
    ($text:expr $(, $param:expr)* $(,)?) => {
        $crate::sql::Statement {
            text: $text,
            params: vec![$($crate::sql::Param::from($param)),*],
            required: false,
        }
    };
}
pub(crate) use sql;

/// SQL that is ready to run.
pub(crate) struct Statement<'a> {
    pub(crate) text: &'static str,
    pub(crate) params: Vec<Param<'a>>,
    /// Whether it is a conflict for this statement to change no row.
    pub(crate) required: bool,
}

impl Statement<'_> {
    pub(crate) fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// About how many bytes it takes to send or to copy.
    pub(crate) fn size(&self) -> usize {
        self.text.len() + self.params.iter().map(Param::size).sum::<usize>()
    }

    /// A copy that borrows nothing. `None` if it has a list, as only queries do.
    pub(crate) fn into_owned(self) -> Option<Statement<'static>> {
        let params = self.params.into_iter().map(|param| match param {
            Param::Integer(number) => Some(Param::Integer(number)),
            Param::Bytes(bytes) => {
                Some(bytes.map_or(Param::Bytes(None), |bytes| Param::Owned(bytes.to_vec())))
            }
            Param::Owned(bytes) => Some(Param::Owned(bytes)),
            Param::Integers(_) => None,
        });
        Some(Statement { text: self.text, params: params.collect::<Option<_>>()?, required: self.required })
    }
}

/// The value of a parameter. Even a null has a type, because PostgreSQL asks for it.
pub(crate) enum Param<'a> {
    Integer(Option<i64>),
    Bytes(Option<&'a [u8]>),
    Owned(Vec<u8>),
    Integers(&'a [i64]),
}

impl Param<'_> {
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Integer(_) => size_of::<i64>(),
            Self::Bytes(bytes) => bytes.map_or(0, <[u8]>::len),
            Self::Owned(bytes) => bytes.len(),
            Self::Integers(numbers) => size_of_val(*numbers),
        }
    }

    /// A value above every string that starts with `prefix`, and below all later ones: UTF-8 has no 0xFF.
    pub(crate) fn end_of_prefix(prefix: &str) -> Self {
        Self::Owned([prefix.as_bytes(), &[0xFF]].concat())
    }
}

macro_rules! params_from {
    ($($value:ident: $source:ty => $param:expr,)*) => {$(
        impl<'a> From<$source> for Param<'a> {
            fn from($value: $source) -> Self {
                $param
            }
        }
    )*};
}

params_from! {
    number: i64 => Self::Integer(Some(number)),
    number: u32 => i64::from(number).into(),
    number: u64 => i64::try_from(number).unwrap_or(i64::MAX).into(),
    number: usize => i64::try_from(number).unwrap_or(i64::MAX).into(),
    numbers: &'a [i64] => Self::Integers(numbers),
    time: Timestamp => time.0.into(),
    time: Option<Timestamp> => Self::Integer(time.map(|time| time.0)),
    kind: EntryKind => kind.code().into(),
    bytes: &'a [u8] => Self::Bytes(Some(bytes)),
    bytes: &'a Vec<u8> => bytes.as_slice().into(),
    text: &'a str => text.as_bytes().into(),
    text: &'a String => text.as_bytes().into(),
    text: Option<&'a str> => Self::Bytes(text.map(str::as_bytes)),
    handle: &'a Handle => handle.as_str().into(),
    handle: Option<&'a Handle> => handle.map(Handle::as_str).into(),
    digest: Digest => Self::Owned(digest.0.to_vec()),
    digest: Option<Digest> => digest.map_or(Self::Bytes(None), Self::from),
}

impl EntryKind {
    /// The kind as it is stored.
    pub(super) fn code(self) -> i64 {
        match self {
            Self::Item => 0,
            Self::Span => 1,
            Self::Artifact => 2,
        }
    }
}
