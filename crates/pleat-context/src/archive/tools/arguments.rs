//! Reads a call's arguments as models write them: numbers in quotes, `null` for what is left out.

use pleat_core::Handle;
use pleat_core::wire::json::{Json, Object};

use crate::Error;

pub(super) struct Arguments<'a>(Object<'a>);

impl<'a> Arguments<'a> {
    pub(super) fn parse(json: &'a str) -> Result<Self, Error> {
        let json = Json::parse(if json.trim().is_empty() { "{}" } else { json }).ok();
        let object = json.filter(|json| json.is_object()).map(Json::object);
        object.map(Self).ok_or_else(|| Error::Invalid("the arguments are not a JSON object".to_owned()))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.scalar(name).is_some()
    }

    pub(super) fn text(&self, name: &str) -> Result<String, Error> {
        self.scalar(name).ok_or_else(|| Error::Invalid(format!("the argument `{name}` is missing")))
    }

    pub(super) fn handle(&self) -> Result<Handle, Error> {
        self.text("handle")?.parse::<Handle>().map_err(|invalid| Error::Invalid(invalid.to_string()))
    }

    pub(super) fn number(&self, name: &str) -> Result<Option<usize>, Error> {
        self.parsed(name, "a whole number that is zero or more")
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool, Error> {
        Ok(self.parsed(name, "true or false")?.unwrap_or(false))
    }

    fn parsed<T: std::str::FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>, Error> {
        let value = self.scalar(name).map(|text| text.trim().trim_end_matches(".0").parse()).transpose();
        value.map_err(|_| Error::Invalid(format!("the argument `{name}` must be {expected}")))
    }

    fn scalar(&self, name: &str) -> Option<String> {
        let value = self.0.get(name).filter(|value| !value.is_null())?;
        Some(value.as_str().map_or_else(|| value.raw().to_owned(), Into::into))
            .filter(|text| !text.is_empty())
    }
}
