//! The settings in force for a model: the top-level keys, under the tables whose patterns match its name.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use pleat_core::plan::settings::Settings;
use toml::Table;
use toml::de::DeTable;

use super::error::Fault;
use super::layer::{keys_of, only, read};

const REMEMBERED: NonZeroUsize = NonZeroUsize::new(64).unwrap();

pub(super) struct PerModel {
    /// Weakest first.
    tables: Vec<Overrides>,
    /// By the tables that matched. Clients choose the names, so a name would be a key of any size.
    merged: Mutex<LruCache<Vec<usize>, Arc<Settings>>>,
}

struct Overrides {
    pattern: String,
    keys: Table,
}

impl PerModel {
    pub(super) fn of(layers: &[DeTable<'_>]) -> Result<Self, Fault> {
        let mut tables = Vec::new();
        for layer in layers {
            tables.push(Overrides::checked("*", only(layer, keys_of::<Settings>()))?);
            let mut per_model = model_tables(layer)?;
            per_model.sort_by_key(Overrides::precision);
            tables.extend(per_model);
        }
        Ok(Self { tables, ..Self::default() })
    }

    pub(super) fn settings_for(&self, model: &str) -> Arc<Settings> {
        let matching: Vec<usize> =
            (0..self.tables.len()).filter(|&at| self.tables[at].matches(model)).collect();
        let merge = || {
            let keys: Table = matching.iter().flat_map(|&at| self.tables[at].keys.clone()).collect();
            // Each table was checked, and a key is replaced whole, so any mix of them is valid.
            Arc::new(keys.try_into().unwrap_or_default())
        };
        Arc::clone(self.merged.lock().get_or_insert_ref(&matching, merge))
    }
}

impl Default for PerModel {
    fn default() -> Self {
        Self { tables: Vec::new(), merged: Mutex::new(LruCache::new(REMEMBERED)) }
    }
}

fn model_tables(layer: &DeTable<'_>) -> Result<Vec<Overrides>, Fault> {
    const EXPECTED: &str = "expected a table of settings for a model, such as [models.\"gpt-4.1*\"]";
    let Some(models) = layer.get("models") else { return Ok(Vec::new()) };
    let models = models.get_ref().as_table().ok_or_else(|| Fault::at(models.span(), EXPECTED))?;
    let tables = models.iter().map(|(pattern, value)| {
        let table = value.get_ref().as_table().ok_or_else(|| Fault::at(pattern.span(), EXPECTED))?;
        if let Some(rest) = table.keys().find(|key| key.get_ref().starts_with(char::is_numeric)) {
            let message = format!("a name with a dot needs quotes: [models.\"{pattern}.{rest}\"]");
            return Err(Fault::at(rest.span(), message));
        }
        Overrides::checked(pattern.get_ref(), table.clone())
    });
    tables.collect()
}

impl Overrides {
    fn checked(pattern: &str, table: DeTable<'_>) -> Result<Self, Fault> {
        read::<Settings>(table.clone())?;
        Ok(Self { pattern: pattern.to_owned(), keys: read(table)? })
    }

    /// A whole name outranks any pattern, and a longer pattern a shorter one.
    fn precision(&self) -> (bool, usize) {
        (!self.pattern.contains('*'), self.pattern.replace('*', "").len())
    }

    fn matches(&self, model: &str) -> bool {
        let Some((start, pattern)) = self.pattern.split_once('*') else { return self.pattern == model };
        let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
        let between = model.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        between
            .and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
            .is_some()
    }
}
