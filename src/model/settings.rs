//! The text decoder's config as transformers resolves it: nested, aliased and with defaults.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::Value;

use super::family::{Family, Trait};
use crate::format::json::Object;
use crate::limits;

/// The spellings of one fact, the preferred one first. A dot leads into a nested object.
pub(super) type Keys = &'static [&'static str];

const NESTED_UNDER: Keys =
    &["thinker_config", "text_config", "llm_config", "language_config", "decoder"];

pub(super) struct Config<'a> {
    pub outer: &'a Object,
    text: &'a Object,
    pub family: Family,
    pub is_known: bool,
    /// Whether transformers has the decoder's type itself, and not only a class of that name.
    pub is_native: bool,
    /// Whether all the tensors follow from the config, a tower's included.
    pub has_usual_layout: bool,
    pub has_odd_cache: bool,
    pub gguf_name: Option<String>,
    asked: RefCell<BTreeSet<&'static str>>,
    first_fault: RefCell<Option<String>>,
}

/// The config as a whole, or as one layer sees it.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub config: &'a Config<'a>,
    layer: Option<usize>,
}

impl<'a> Config<'a> {
    pub(super) fn new(outer: &'a Object) -> Self {
        let nested =
            |object: &&'a Object| NESTED_UNDER.iter().find_map(|key| object.get(*key)?.as_object());
        let text = std::iter::successors(Some(outer), nested).last().unwrap_or(outer);
        let family_of = |object: &Object| {
            Family::of_type(type_of(object).unwrap_or_default())
                .or_else(|| Family::of_class(class_of(object)?))
        };
        let wrapper = family_of(outer);
        let own = family_of(text).or_else(|| wrapper.clone());
        let family = own.map(|own| own.decoder.as_deref().and_then(Family::of_type).unwrap_or(own));
        let gguf_name = wrapper.iter().chain(&family).find_map(|family| family.gguf.clone());
        let is_native =
            Family::of_type(type_of(text).or(type_of(outer)).unwrap_or_default()).is_some();
        let has_usual_layout = [&wrapper, &family]
            .iter()
            .all(|it| it.as_ref().is_some_and(|it| !it.has(Trait::OddLayout)));
        let has_odd_cache = wrapper.iter().chain(&family).any(|it| it.has(Trait::OddCache));
        let (is_known, family) = (family.is_some(), family.unwrap_or_default());
        let (asked, first_fault) = Default::default();
        Self {
            outer,
            text,
            family,
            is_known,
            is_native,
            has_usual_layout,
            has_odd_cache,
            gguf_name,
            asked,
            first_fault,
        }
    }

    pub(super) fn settings(&'a self) -> Settings<'a> {
        Settings { config: self, layer: None }
    }

    pub(super) fn class(&self) -> Option<&'a str> {
        class_of(self.outer).or_else(|| self.outer.get("_class_name")?.as_str())
    }

    pub(super) fn model_type(&self) -> Option<&'a str> {
        type_of(self.outer)
    }

    /// The first value that was asked for and made no sense.
    pub(super) fn fault(&self) -> Option<String> {
        self.first_fault.borrow().clone()
    }

    /// The keys of a type that is not native which are switched on, and which nothing has asked for.
    pub(super) fn unread_keys(&self) -> Vec<&'a str> {
        let is_off = |value: &Value| value.is_null() || *value == false || *value == 0;
        let unread = self
            .text
            .iter()
            .filter(|(key, value)| !is_off(value) && !self.asked.borrow().contains(key.as_str()));
        unread.map(|(key, _)| key.as_str()).collect()
    }

    /// The decoder's own keys, for a caller that will change some.
    pub(super) fn flattened(&self) -> Object {
        let mut flat = self.outer.clone();
        flat.retain(|key, _| !NESTED_UNDER.contains(&key.as_str()));
        flat.extend(self.text.clone());
        flat
    }
}

fn type_of(object: &Object) -> Option<&str> {
    object.get("model_type")?.as_str().filter(|name| !name.is_empty())
}

fn class_of(object: &Object) -> Option<&str> {
    object.get("architectures")?.get(0)?.as_str()
}

impl<'a> Settings<'a> {
    pub(super) fn at_layer(self, index: usize) -> Self {
        Self { layer: Some(index), ..self }
    }

    pub(super) fn has(self, wanted: Trait) -> bool {
        self.config.family.has(wanted)
    }

    /// An explicit `null` switches a family's default off.
    fn find(self, keys: Keys) -> Option<(&'static str, &'a Value)> {
        if !self.config.is_native {
            self.config.asked.borrow_mut().extend(keys);
        }
        let in_object = |object: &'a Object| {
            let found = keys.iter().filter_map(|&key| Some((key, lookup(object, key)?)));
            found.min_by_key(|(_, value)| value.is_null())
        };
        let sources =
            [self.layer_overrides(), Some(self.config.text), Some(&self.config.family.defaults)];
        sources.into_iter().flatten().find_map(in_object).filter(|(_, value)| !value.is_null())
    }

    fn layer_overrides(self) -> Option<&'a Object> {
        let (index, table) = (self.layer?, self.config.text.get("per_layer_config")?.as_object()?);
        // The keys are padded with zeros to the width of the last.
        (1..=5).find_map(|width| table.get(&format!("{index:0width$}")))?.as_object()
    }

    /// Where a value comes from, in words.
    pub(super) fn provenance(self, keys: Keys) -> Option<String> {
        let (key, _) = self.find(keys)?;
        let is_stated = lookup(self.config.text, key).is_some();
        Some(format!(
            "{key}, {}",
            if is_stated { "in the config" } else { "by the model type's default" }
        ))
    }

    pub(super) fn value(self, keys: Keys) -> Option<&'a Value> {
        self.find(keys).map(|(_, value)| value)
    }

    /// A whole number up to `most`, which may be zero. A list holds one for each layer.
    fn number(self, keys: Keys, most: u64) -> Option<(&'static str, i64)> {
        let (key, value) = self.find(keys)?;
        let value = match value {
            Value::Array(each) => each.get(self.layer.unwrap_or(0) % each.len().max(1))?,
            _ => value,
        };
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        match number.filter(|number| number.fract() == 0.0) {
            Some(number) if number <= most as f64 => return Some((key, number as i64)),
            Some(_) => self.fail(format!("{key} is {value}, past the limit of {most}")),
            None if value.is_null() || *value == false => {}
            None => {
                self.fail(format!("{key} must be a whole number, not {:.40}", value.to_string()))
            }
        }
        None
    }

    /// A number that must be positive if it is given.
    pub(super) fn dimension(self, keys: Keys, most: u64) -> Option<u64> {
        let (key, number) = self.number(keys, most)?;
        if number < 1 {
            self.fail(format!("{key} is {number}, and must be at least 1"));
        }
        positive(number)
    }

    /// A number for which zero and less mean "none".
    pub(super) fn count(self, keys: Keys) -> Option<u64> {
        positive(self.number(keys, limits::DIMENSION)?.1)
    }

    /// A layer's number, which may be zero.
    pub(super) fn index(self, keys: Keys) -> Option<usize> {
        self.number(keys, limits::DIMENSION)?.1.try_into().ok()
    }

    /// A number of tokens. Configs spell "endless" as a huge one.
    pub(super) fn length(self, keys: Keys) -> Option<u64> {
        positive(self.number(keys, u64::MAX)?.1).map(|tokens| tokens.min(limits::CONTEXT))
    }

    pub(super) fn flag(self, keys: Keys) -> Option<bool> {
        self.value(keys)?.as_bool()
    }

    pub(super) fn text(self, keys: Keys) -> Option<&'a str> {
        self.value(keys)?.as_str()
    }

    pub(super) fn list(self, keys: Keys) -> Option<&'a [Value]> {
        self.value(keys)?.as_array().map(Vec::as_slice).filter(|list| !list.is_empty())
    }

    /// This layer's item of a list, which repeats if it is short.
    pub(super) fn item(self, keys: Keys) -> Option<&'a Value> {
        let list = self.list(keys)?;
        list.get(self.layer? % list.len())
    }

    /// Whether a list of layer numbers has this layer's.
    pub(super) fn lists_layer(self, keys: Keys) -> Option<bool> {
        let index = self.layer?;
        Some(self.list(keys)?.iter().any(|listed| *listed == index))
    }

    fn fail(self, fault: String) {
        self.config.first_fault.borrow_mut().get_or_insert(fault);
    }
}

fn lookup<'a>(object: &'a Object, key: &str) -> Option<&'a Value> {
    match key.split_once('.') {
        Some((parent, child)) => object.get(parent)?.get(child),
        None => object.get(key),
    }
}

fn positive(number: i64) -> Option<u64> {
    u64::try_from(number).ok().filter(|&number| number > 0)
}
