//! `inspect`'s answer.

use schemars::JsonSchema;
use serde::Serialize;

use super::title;
use crate::caveat::Caveats;
use crate::model::Inspection;
use crate::report::document::{Block, Column, Document, Item, Table};
use crate::report::words::parameters;
use crate::report::{Unit, View};
use crate::text::{counted, grouped};
use crate::units::{Bytes, Tokens};

#[derive(Serialize, JsonSchema)]
pub(crate) struct InspectReport {
    pub schema: u32,
    #[serde(flatten)]
    pub found: Inspection,
}

impl View for InspectReport {
    const ROWS: &str = "layer_kinds";

    fn json(&self) -> impl Serialize {
        self
    }

    fn caveats(&self) -> &Caveats {
        &self.found.warnings
    }

    fn document(&self, unit: Unit) -> Document {
        let found = &self.found;
        let layers = found.layer_kinds.iter().map(|kind| {
            let cache = (kind.cache_bytes_per_token > Bytes::ZERO)
                .then(|| format!("; {} a token", kind.cache_bytes_per_token));
            let text =
                format!("{}; {}{}", kind.mixer, kind.feed_forward, cache.unwrap_or_default());
            Item::new(format!("{} from {}", counted(kind.count, "layer"), kind.first_layer), text)
        });
        let stored = found.stored_types.iter().map(|it| {
            [it.dtype.clone(), parameters(it.elements), unit.figure(it.bytes)]
                .map(Into::into)
                .into()
        });
        let mut columns = vec![Column::words("stored as")];
        columns.extend(["values", unit.symbol()].map(Column::figures));

        let mut document = vec![title(&found.model), Block::Items(facts(found, unit))];
        if !found.layer_kinds.is_empty() {
            document.extend([Block::Heading("Layers".into()), Block::Items(layers.collect())]);
        }
        document.push(Block::Table(Table::new(columns, stored.collect(), 1)));
        document
    }
}

fn facts(found: &Inspection, unit: Unit) -> Vec<Item> {
    let (model, from) = (&found.model, &found.derived_from);
    let traced = |value: Option<u64>, origin: Option<&String>| {
        value.map(|value| {
            origin.map_or(grouped(value), |origin| format!("{} (from {origin})", grouped(value)))
        })
    };
    let commit = model.revision.as_ref().map(|commit| format!(", commit {commit}"));
    let class = model.architecture.as_deref().unwrap_or("unnamed");
    let active = (model.active_parameters < model.parameters).then_some(model.active_parameters);
    let by_shapes = from.kv_heads.as_ref().filter(|origin| origin.contains("shapes"));
    let if_any = |size: Bytes| (size > Bytes::ZERO).then_some(size);
    let unloaded = if_any(found.unloaded_bytes).map(|size| unit.size(size));
    let cache = if_any(found.cache_bytes_per_token);
    let facts = [
        ("source", Some(format!("{}{}", model.source, commit.unwrap_or_default()))),
        ("architecture", Some(format!("{class} ({})", found.kind))),
        ("parameters", traced(Some(model.parameters), Some(&from.parameters))),
        ("active", active.map(grouped)),
        ("in towers", (found.tower_parameters > 0).then(|| grouped(found.tower_parameters))),
        ("layers", traced(model.layers, from.layers.as_ref())),
        ("hidden size", traced(model.hidden_size, from.hidden_size.as_ref())),
        ("heads", traced(model.attention_heads, from.attention_heads.as_ref())),
        ("KV heads", traced(model.kv_heads, from.kv_heads.as_ref())),
        ("head size", traced(model.head_dim, by_shapes)),
        ("vocabulary", traced(model.vocab_size, from.vocab_size.as_ref())),
        ("longest context", traced(model.max_context.map(Tokens::get), from.max_context.as_ref())),
        ("checkpoint", model.checkpoint_bytes.map(|size| unit.size(size))),
        ("never loaded", unloaded.map(|it| it + " of buffers, copies and prediction layers")),
        ("largest layer", Some(unit.size(found.largest_layer_bytes))),
        ("cache", cache.map(|it| format!("{it} a token at 16 bits, until a window fills"))),
    ];
    facts.into_iter().filter_map(|(label, text)| Some(Item::new(label, text?))).collect()
}
