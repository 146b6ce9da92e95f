//! The text decoder's config as transformers resolves it: nested, aliased and with defaults.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value;

use super::family::{Family, Trait};
use crate::format::json::Object;
use crate::limits;

/// The spellings of one fact, the preferred one first. A dot leads into a nested object.
pub(in crate::model) type Keys = &'static [&'static str];

const NESTED_UNDER: Keys =
    &["thinker_config", "text_config", "llm_config", "language_config", "decoder"];

pub(in crate::model) struct Config<'a> {
    pub outer: &'a Object,
    pub text: &'a Object,
    pub family: Family,
    pub is_known: bool,
    /// Whether transformers has the decoder's type itself, and not only a class of that name.
    pub is_native: bool,
    /// Whether all the tensors follow from the config, a tower's included.
    pub has_standard_layout: bool,
    pub has_custom_cache: bool,
    /// The classes that the config names, then those of its model types.
    pub classes: Vec<String>,
    per_layer: Option<&'a Object>,
    /// What the rules have asked for, with the spelling that has a value. Each layer asks again.
    asked: RefCell<BTreeMap<Keys, Option<&'static str>>>,
    first_error: RefCell<Option<String>>,
}

/// The config as a whole, or as one layer sees it.
#[derive(Clone, Copy)]
pub(in crate::model) struct ConfigView<'a> {
    pub config: &'a Config<'a>,
    layer: Option<usize>,
}

impl<'a> Config<'a> {
    pub(in crate::model) fn new(outer: &'a Object) -> Self {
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
        let named = [outer, text].into_iter().filter_map(class_of).map(str::to_owned);
        let of_types = wrapper.iter().chain(&family).flat_map(|family| family.classes.clone());
        let classes = named.chain(of_types).collect();
        let is_native =
            Family::of_type(type_of(text).or(type_of(outer)).unwrap_or_default()).is_some();
        let has_standard_layout = [&wrapper, &family]
            .iter()
            .all(|it| it.as_ref().is_some_and(|it| !it.has(Trait::CustomLayout)));
        let has_custom_cache = wrapper.iter().chain(&family).any(|it| it.has(Trait::CustomCache));
        let (is_known, family) = (family.is_some(), family.unwrap_or_default());
        let (asked, first_error) = Default::default();
        Self {
            outer,
            text,
            family,
            is_known,
            is_native,
            has_standard_layout,
            has_custom_cache,
            classes,
            per_layer: text.get("per_layer_config").and_then(Value::as_object),
            asked,
            first_error,
        }
    }

    pub(in crate::model) fn settings(&'a self) -> ConfigView<'a> {
        ConfigView { config: self, layer: None }
    }

    pub(in crate::model) fn class(&self) -> Option<&'a str> {
        class_of(self.outer).or_else(|| self.outer.get("_class_name")?.as_str())
    }

    pub(in crate::model) fn model_type(&self) -> Option<&'a str> {
        type_of(self.outer)
    }

    /// The first invalid value that was read.
    pub(in crate::model) fn first_error(&self) -> Option<String> {
        self.first_error.borrow().clone()
    }

    /// For a model type that transformers lacks: the keys that are set and that no rule has read.
    pub(in crate::model) fn unread_keys(&self) -> Vec<&'a str> {
        let is_off = |value: &Value| value.is_null() || *value == false || *value == 0;
        let asked = self.asked.borrow();
        let is_read = |key: &str| asked.keys().any(|keys| keys.contains(&key));
        let unread = self.text.iter().filter(|(key, value)| !is_off(value) && !is_read(key));
        unread.map(|(key, _)| key.as_str()).collect()
    }

    /// The decoder's own keys, for a caller that will change some.
    pub(in crate::model) fn flattened(&self) -> Object {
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

impl<'a> ConfigView<'a> {
    pub(in crate::model) fn at_layer(self, index: usize) -> Self {
        Self { layer: Some(index), ..self }
    }

    pub(in crate::model) fn has(self, wanted: Trait) -> bool {
        self.config.family.has(wanted)
    }

    /// An explicit `null` switches a family's default off.
    fn find(self, keys: Keys) -> Option<(&'static str, &'a Value)> {
        let in_object = |object: &'a Object| {
            let found = keys.iter().filter_map(|&key| Some((key, lookup(object, key)?)));
            found.min_by_key(|(_, value)| value.is_null())
        };
        let sources = [self.config.text, &self.config.family.defaults];
        let spelling = || sources.into_iter().find_map(in_object).map(|(key, _)| key);
        let key = *self.config.asked.borrow_mut().entry(keys).or_insert_with(spelling);
        let for_all = || sources.into_iter().find_map(|object| Some((key?, lookup(object, key?)?)));
        self.layer_overrides().and_then(in_object).or_else(for_all).filter(|it| !it.1.is_null())
    }

    fn layer_overrides(self) -> Option<&'a Object> {
        let (index, table) = (self.layer?, self.config.per_layer?);
        // The keys are padded with zeros to the width of the last.
        (1..=5).find_map(|width| table.get(&format!("{index:0width$}")))?.as_object()
    }

    /// Where a value comes from, in words.
    pub(in crate::model) fn provenance(self, keys: Keys) -> Option<String> {
        let (key, _) = self.find(keys)?;
        let is_stated = lookup(self.config.text, key).is_some();
        Some(format!(
            "{key}, {}",
            if is_stated { "in the config" } else { "by the model type's default" }
        ))
    }

    pub(in crate::model) fn value(self, keys: Keys) -> Option<&'a Value> {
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
    pub(in crate::model) fn dimension(self, keys: Keys, most: u64) -> Option<u64> {
        let (key, number) = self.number(keys, most)?;
        if number < 1 {
            self.fail(format!("{key} is {number}, and must be at least 1"));
        }
        positive(number)
    }

    /// A number for which zero and less mean "none".
    pub(in crate::model) fn count(self, keys: Keys) -> Option<u64> {
        positive(self.number(keys, limits::DIMENSION)?.1)
    }

    /// A layer's number, which may be zero.
    pub(in crate::model) fn index(self, keys: Keys) -> Option<usize> {
        self.number(keys, limits::DIMENSION)?.1.try_into().ok()
    }

    /// A number of tokens. Configs spell "endless" as a huge one.
    pub(in crate::model) fn length(self, keys: Keys) -> Option<u64> {
        positive(self.number(keys, u64::MAX)?.1).map(|tokens| tokens.min(limits::CONTEXT))
    }

    pub(in crate::model) fn flag(self, keys: Keys) -> Option<bool> {
        self.value(keys)?.as_bool()
    }

    pub(in crate::model) fn text(self, keys: Keys) -> Option<&'a str> {
        self.value(keys)?.as_str()
    }

    pub(in crate::model) fn list(self, keys: Keys) -> Option<&'a [Value]> {
        self.value(keys)?.as_array().map(Vec::as_slice).filter(|list| !list.is_empty())
    }

    /// This layer's item of a list, which repeats if it is short.
    pub(in crate::model) fn item(self, keys: Keys) -> Option<&'a Value> {
        let list = self.list(keys)?;
        list.get(self.layer? % list.len())
    }

    /// Whether a list of layer numbers has this layer's.
    pub(in crate::model) fn lists_layer(self, keys: Keys) -> Option<bool> {
        let index = self.layer?;
        Some(self.list(keys)?.iter().any(|listed| *listed == index))
    }

    fn fail(self, fault: String) {
        self.config.first_error.borrow_mut().get_or_insert(fault);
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
