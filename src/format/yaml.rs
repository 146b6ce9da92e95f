//! YAML as a tree whose nodes know their lines. Aliases and merge keys are resolved, tags are
//! passed over, and a scalar stays the text that was written.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

use crate::limits;
use crate::text::{Pattern, pattern};

const MERGE_KEY: &str = "<<";
/// What a node counts for against the limit, beside its text.
const NODE_BYTES: u64 = 8;

/// What is wrong with a file, and where.
#[derive(Debug, PartialEq)]
pub(crate) struct Flaw {
    pub line: usize,
    pub cause: String,
}

pub(crate) struct Yaml {
    pub documents: Vec<Node>,
    /// The first key that a mapping has twice. Some programs stop at it, and others take the last.
    pub repeated_key: Option<Flaw>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// From 1. That of an alias is its anchor's, where a change has to be made.
    pub line: usize,
    pub last_line: usize,
    value: Value,
    /// The bytes and the levels that it would have with every alias written out.
    weight: u64,
    height: usize,
}

#[derive(Clone, Debug)]
enum Value {
    Scalar { text: Rc<str>, is_plain: bool },
    List { items: Rc<[Node]>, is_flow: bool },
    Mapping(Rc<[(Node, Node)]>),
}

/// A list or a mapping whose end is still to come.
struct Open {
    line: usize,
    anchor: usize,
    is_flow: bool,
    children: Vec<Node>,
}

impl Flaw {
    pub(crate) fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }

    #[cfg(feature = "native")]
    pub(crate) fn in_file(self, file: &str) -> crate::Error {
        crate::Error::broken(format_args!("{file}:{}", self.line), self.cause)
    }
}

pub(crate) fn parse(text: &str) -> Result<Yaml, Flaw> {
    let mut yaml = Yaml { documents: Vec::new(), repeated_key: None };
    let (mut open, mut anchors, mut weight) = (Vec::<Open>::new(), BTreeMap::new(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) = event
            .map_err(|it| Flaw::at(it.marker().line(), format!("not valid YAML: {}", it.kind())))?;
        let line = span.start.line();
        let (node, anchor) = match event {
            Event::SequenceStart { style, anchor_id: anchor, .. }
            | Event::MappingStart { style, anchor_id: anchor, .. } => {
                let is_flow = style == StructureStyle::Flow;
                open.push(Open { line, anchor, is_flow, children: Vec::new() });
                check_depth(open.len(), line)?;
                continue;
            }
            Event::Scalar { value: text, style, anchor_id: anchor, tag, .. } => (
                Node::scalar(
                    &text,
                    matches!(style, ScalarStyle::Plain { .. }) && tag.is_none(),
                    span,
                ),
                anchor,
            ),
            Event::Alias { anchor_id: anchor, .. } => {
                let cycle = || Flaw::at(line, "an alias stands inside its own anchor");
                let node: Node = anchors.get(&anchor).cloned().ok_or_else(cycle)?;
                check_depth(open.len() + node.height, line)?;
                weight += node.weight;
                if weight > limits::YAML_ALIASES.get() {
                    let limit = limits::YAML_ALIASES;
                    return Err(Flaw::at(line, format!("aliases grow past the limit of {limit}")));
                }
                (node, 0)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { line, anchor, is_flow, children }) = open.pop() else { continue };
                let value = match event {
                    Event::SequenceEnd { .. } => {
                        Value::List { items: children[..].into(), is_flow }
                    }
                    _ => Value::Mapping(merged(&children, &mut yaml.repeated_key).into()),
                };
                (Node::around(&children, line, value), anchor)
            }
            _ => continue,
        };
        if anchor > 0 {
            anchors.insert(anchor, node.clone());
        }
        open.last_mut().map_or(&mut yaml.documents, |parent| &mut parent.children).push(node);
    }
    Ok(yaml)
}

fn check_depth(levels: usize, line: usize) -> Result<(), Flaw> {
    if levels <= limits::NESTING {
        return Ok(());
    }
    Err(Flaw::at(line, format!("nested deeper than the limit of {} levels", limits::NESTING)))
}

/// A mapping's own entries, and then those that `<<` adds to them.
fn merged(children: &[Node], repeated: &mut Option<Flaw>) -> Vec<(Node, Node)> {
    let pairs = children.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone()));
    let (merges, mut entries): (Vec<_>, Vec<_>) =
        pairs.partition(|(key, _)| key.text() == Some(MERGE_KEY));
    let mut keys = BTreeSet::new();
    for (key, _) in &entries {
        if let Some(name) = key.text().filter(|&name| !keys.insert(name.to_owned())) {
            repeated.get_or_insert_with(|| Flaw::at(key.line, format!("`{name}` is there twice")));
        }
    }
    let inherited = merges.iter().flat_map(|(_, it)| it.one_or_more()).flat_map(Node::pairs);
    let is_new = |(key, _): &&(Node, Node)| key.text().is_some_and(|it| keys.insert(it.to_owned()));
    entries.extend(inherited.filter(is_new).cloned());
    entries
}

impl Node {
    fn scalar(text: &str, is_plain: bool, span: Span) -> Self {
        let line = span.start.line();
        // A block scalar ends at the start of the line after it.
        let last_line = line.max(span.end.line() - usize::from(text.ends_with('\n')));
        let value = Value::Scalar { text: text.into(), is_plain };
        Self { line, last_line, value, weight: NODE_BYTES + text.len() as u64, height: 0 }
    }

    fn around(children: &[Self], line: usize, value: Value) -> Self {
        Self {
            line,
            last_line: children.iter().map(|it| it.last_line).fold(line, usize::max),
            value,
            weight: NODE_BYTES + children.iter().map(|it| it.weight).sum::<u64>(),
            height: 1 + children.iter().map(|it| it.height).max().unwrap_or(0),
        }
    }

    /// `None` for a list or a mapping.
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    fn plain(&self) -> Option<&str> {
        self.text().filter(|_| matches!(self.value, Value::Scalar { is_plain: true, .. }))
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// As YAML 1.1 has it, which Python and Kubernetes follow: `yes` and `off` count too.
    pub(crate) fn as_bool(&self) -> Option<bool> {
        match self.plain()?.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    pub(crate) fn is_number(&self) -> bool {
        static NUMBER: Pattern = pattern!(r"^[-+]?(\d[\d_]*(\.\d*)?|\.\d+)$");
        self.plain().is_some_and(|text| NUMBER.is_match(text))
    }

    /// About the bytes that it has with every alias written out.
    pub(crate) fn weight(&self) -> usize {
        self.weight as usize
    }

    pub(crate) fn is_mapping(&self) -> bool {
        matches!(self.value, Value::Mapping(_))
    }

    /// Whether it is a list in brackets.
    pub(crate) fn is_flow(&self) -> bool {
        matches!(self.value, Value::List { is_flow: true, .. })
    }

    pub(crate) fn list(&self) -> Option<&[Self]> {
        match &self.value {
            Value::List { items, .. } => Some(items),
            _ => None,
        }
    }

    /// A list's items, or else the node itself.
    pub(crate) fn one_or_more(&self) -> &[Self] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    /// A mapping's keys and values. Any other node has none.
    pub(crate) fn pairs(&self) -> &[(Self, Self)] {
        match &self.value {
            Value::Mapping(pairs) => pairs,
            _ => &[],
        }
    }

    /// The same, for the keys that are text.
    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        self.pairs().iter().filter_map(|(key, value)| Some((key.text()?, value)))
    }

    /// The value at the end of these keys, which have spaces between them, unless it is null.
    pub(crate) fn get(&self, keys: &str) -> Option<&Self> {
        let found = keys.split(' ').try_fold(self, |node, key| {
            node.entries().rfind(|(name, _)| *name == key).map(|(_, value)| value)
        });
        found.filter(|it| !it.is_null())
    }

    /// The line on which a key of its own stands.
    pub(crate) fn line_of(&self, key: &str) -> Option<usize> {
        self.pairs().iter().rfind(|(it, _)| it.text() == Some(key)).map(|(it, _)| it.line)
    }

    pub(crate) fn text_at(&self, keys: &str) -> Option<&str> {
        self.get(keys)?.text()
    }

    pub(crate) fn items_at(&self, keys: &str) -> &[Self] {
        self.get(keys).map_or(&[], Self::one_or_more)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_keys_win_over_merged_ones_and_an_alias_has_its_anchors_line() {
        let text = "a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc:\n  x: 5\n  <<: [*a, *b]\n---\nd: |\n  e\n  f\ng: [1]\n";
        let Yaml { documents, repeated_key } = parse(text).unwrap();
        let found = ["c x", "c y", "c z"].map(|keys| documents[0].get(keys).unwrap());
        let found = found.map(|it| (it.text().unwrap(), it.line));
        assert_eq!((found, repeated_key), ([("5", 4), ("2", 1), ("4", 2)], None));
        let block = documents[1].get("d").unwrap();
        assert_eq!((block.line, block.last_line), (8, 9));
        assert!(documents[1].get("g").unwrap().is_flow());
    }

    #[test]
    fn aliases_and_nesting_are_bounded() {
        let laughs = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
        let chain = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1));
        for (text, cause) in [
            (format!("a0: &a0 x\n{}", laughs.collect::<String>()), "aliases grow past"),
            (format!("a0: &a0 x\n{}", chain.collect::<String>()), "nested deeper"),
            ("- ".repeat(200), "nested deeper"),
            ("a: &a [*a]".into(), "inside its own anchor"),
        ] {
            let flaw = parse(&text).err().unwrap();
            assert!(flaw.cause.contains(cause), "{flaw:?}");
        }
    }
}
