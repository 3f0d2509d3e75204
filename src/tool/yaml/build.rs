//! The parser's events to a tree with positions, within the limits on nesting and aliases.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use granit_parser::{Event, ScalarStyle, Span, StructureStyle};

use super::lines::line_start;
use super::node::{Body, Quoting, YamlNode};
use crate::base::input::MIB;

pub const DEEPEST: usize = 200;
/// What a node weighs against the alias allowance, besides its text.
const NODE_WEIGHT: usize = 16;
/// The anchor number that the parser gives to a node with no anchor.
const NO_ANCHOR: usize = 0;
const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

/// How much an input's aliases may expand to, in all.
pub fn alias_allowance(input_length: usize) -> usize {
    (8 * MIB).saturating_add(input_length.saturating_mul(4))
}

pub fn too_deep() -> String {
    format!("nesting passes the limit of {DEEPEST} levels")
}

/// How large a node is once its aliases are expanded.
#[derive(Default, Clone, Copy)]
struct Size {
    weight: usize,
    height: usize,
}

/// Where a node begins. The fields are those of [`YamlNode`].
#[derive(Clone, Copy)]
struct Beginning {
    lead: usize,
    start: usize,
    line: usize,
}

impl Beginning {
    fn node(self, end: usize, body: Body) -> YamlNode {
        YamlNode {
            lead: self.lead as u32,
            start: self.start as u32,
            end: end as u32,
            line: self.line as u32,
            body,
        }
    }
}

/// A map or list whose end has not been reached.
struct Collection<'t> {
    beginning: Beginning,
    is_map: bool,
    flow: bool,
    anchor: usize,
    /// A map's keys and values alternate.
    children: Vec<YamlNode<'t>>,
    size: Size,
}

impl Collection<'_> {
    fn awaits_value(&self) -> bool {
        self.is_map && self.children.len() % 2 == 1
    }

    /// Refuses what JSON could not hold as the next child.
    fn check_child(&self, child: &YamlNode) -> Result<(), String> {
        if self.awaits_value() {
            let is_merge = self.children.last().is_some_and(YamlNode::is_merge_key);
            if is_merge && !child.merged().iter().all(YamlNode::is_map) {
                return Err("`<<` can only merge maps".into());
            }
        } else if self.is_map && !matches!(child.content().body, Body::Scalar(..)) {
            return Err(
                "a key is a map or list, which JSON cannot hold; quote a value that begins with {{"
                    .into(),
            );
        }
        Ok(())
    }
}

pub struct Builder<'t> {
    text: &'t str,
    first_line: usize,
    /// The end of the last token that was accounted for. Events do not say where `-` and `:` are.
    cursor: usize,
    open: Vec<Collection<'t>>,
    anchors: BTreeMap<usize, (Rc<YamlNode<'t>>, Size)>,
    root: Option<YamlNode<'t>>,
}

impl<'t> Builder<'t> {
    pub fn new(text: &'t str, first_line: usize) -> Self {
        Self {
            text,
            first_line,
            cursor: 0,
            open: Vec::new(),
            anchors: BTreeMap::new(),
            root: None,
        }
    }

    pub fn finish(self) -> Option<YamlNode<'t>> {
        self.root
    }

    pub fn take(
        &mut self,
        event: Event<'t>,
        span: &Span,
        allowance: &mut usize,
    ) -> Result<(), String> {
        let range = span.byte_range().unwrap_or_default();
        let beginning = Beginning {
            lead: if event.is_node() {
                self.find_lead(range.start)
            } else {
                0
            },
            start: range.start,
            line: self.first_line + span.start.line().saturating_sub(1),
        };
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let is_tagged_string = tag.is_some_and(|tag| {
                    !matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null"))
                });
                let value = if range.is_empty() {
                    Cow::Borrowed("")
                } else {
                    value
                };
                let (quoting, range) = self.scalar_extent(style, range, is_tagged_string);
                self.add_scalar(beginning, range, value, quoting, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                self.add_alias(beginning, range.end, anchor_id, allowance)
            }
            Event::SequenceStart {
                style, anchor_id, ..
            }
            | Event::MappingStart {
                style, anchor_id, ..
            } => {
                let collection = Collection {
                    beginning,
                    is_map: matches!(event, Event::MappingStart { .. }),
                    flow: style == StructureStyle::Flow,
                    anchor: anchor_id,
                    children: Vec::new(),
                    size: Size::default(),
                };
                self.open_collection(collection, range)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close_collection(range),
            _ => Ok(()),
        }
    }

    fn add_scalar(
        &mut self,
        mut beginning: Beginning,
        range: Range<usize>,
        value: Cow<'t, str>,
        quoting: Quoting,
        anchor: usize,
    ) -> Result<(), String> {
        let size = Size {
            weight: NODE_WEIGHT + value.len(),
            height: 0,
        };
        beginning.start = range.start;
        let node = beginning.node(range.end, Body::Scalar(value, quoting));
        self.add(node, anchor, size)
    }

    /// Takes the size of what the alias stands for from `allowance`.
    fn add_alias(
        &mut self,
        beginning: Beginning,
        end: usize,
        anchor: usize,
        allowance: &mut usize,
    ) -> Result<(), String> {
        let Some((target, size)) = self.anchors.get(&anchor).cloned() else {
            return Err("an alias refers to the node that holds it".into());
        };
        *allowance = allowance.checked_sub(size.weight).ok_or(
            "aliases expand past the limit of 8 MiB plus four times the input's size, as an alias bomb does",
        )?;
        self.add(beginning.node(end, Body::Alias(target)), NO_ANCHOR, size)
    }

    /// How a scalar is quoted, and the text that replacing it must take out.
    fn scalar_extent(
        &self,
        style: ScalarStyle,
        range: Range<usize>,
        is_tagged_string: bool,
    ) -> (Quoting, Range<usize>) {
        match style {
            ScalarStyle::Plain { .. } if range.is_empty() => (
                if is_tagged_string {
                    Quoting::Other
                } else {
                    Quoting::Absent
                },
                self.cursor..self.cursor,
            ),
            ScalarStyle::Plain { .. } if is_tagged_string => (Quoting::Other, range),
            ScalarStyle::Plain { .. } => (Quoting::Plain, range),
            ScalarStyle::SingleQuoted { .. } => (Quoting::Single, range),
            ScalarStyle::DoubleQuoted { .. } => (Quoting::Double, range),
            _ => (
                Quoting::Other,
                self.cursor..self.block_scalar_end(range.end),
            ),
        }
    }

    fn open_collection(
        &mut self,
        collection: Collection<'t>,
        opener: Range<usize>,
    ) -> Result<(), String> {
        if collection.flow {
            self.cursor = self.cursor.max(opener.end);
        }
        self.open.push(collection);
        if self.open.len() > DEEPEST {
            return Err(too_deep());
        }
        Ok(())
    }

    fn close_collection(&mut self, closer: Range<usize>) -> Result<(), String> {
        let Some(Collection {
            beginning,
            is_map,
            flow,
            anchor,
            children,
            size,
        }) = self.open.pop()
        else {
            return Ok(());
        };
        let end = if flow && !closer.is_empty() {
            closer.end
        } else {
            self.cursor
        };
        let body = if is_map {
            let mut entries = Vec::with_capacity(children.len() / 2);
            let mut children = children.into_iter();
            while let (Some(key), Some(value)) = (children.next(), children.next()) {
                entries.push([key, value]);
            }
            Body::Map {
                flow,
                entries: entries.into(),
            }
        } else {
            Body::List {
                flow,
                items: children.into(),
            }
        };
        let size = Size {
            weight: size.weight + NODE_WEIGHT,
            height: size.height + 1,
        };
        self.add(beginning.node(end, body), anchor, size)
    }

    fn add(&mut self, mut node: YamlNode<'t>, anchor: usize, size: Size) -> Result<(), String> {
        self.cursor = self.cursor.max(node.end as usize);
        if self.open.len() + size.height > DEEPEST {
            return Err(too_deep());
        }
        if anchor != NO_ANCHOR {
            let shared = Rc::new(node);
            self.anchors.insert(anchor, (shared.clone(), size));
            node = YamlNode {
                body: Body::Anchored(shared.clone()),
                ..*shared
            };
        }
        let Some(parent) = self.open.last_mut() else {
            if self.root.is_some() {
                return Err("a second document begins here without `---`".into());
            }
            self.root = Some(node);
            return Ok(());
        };
        parent.check_child(&node)?;
        parent.size.weight = parent.size.weight.saturating_add(size.weight);
        parent.size.height = parent.size.height.max(size.height);
        parent.children.push(node);
        Ok(())
    }

    /// Finds where the entry of a node that starts at `start` begins, and moves past its `-` or `:`.
    fn find_lead(&mut self, start: usize) -> usize {
        let Some(parent) = self.open.last() else {
            return start;
        };
        let mut at = self.skip_blanks(self.cursor);
        if parent.awaits_value() {
            return self.pass_indicator(at, ':');
        }
        if parent.flow {
            return if self.rest(at).starts_with(',') {
                self.skip_blanks(at + 1)
            } else {
                at
            };
        }
        if parent.is_map {
            // Anchors and tags on earlier lines belong to the map, not to its first key.
            let line = if at < start {
                line_start(self.text, start)
            } else {
                0
            };
            while at < line {
                at = self.next_token(at);
            }
            return at.min(start);
        }
        while at < start && (!self.rest(at).starts_with('-') || self.rest(at).starts_with("---")) {
            at = self.next_token(at);
        }
        self.pass_indicator(at, '-')
    }

    /// Moves past `indicator` if it stands at `at`, and returns where the entry begins.
    fn pass_indicator(&mut self, at: usize, indicator: char) -> usize {
        if !self.rest(at).starts_with(indicator) {
            return self.cursor;
        }
        self.cursor = at + 1;
        at
    }

    fn rest(&self, at: usize) -> &'t str {
        self.text.get(at..).unwrap_or_default()
    }

    fn next_token(&self, at: usize) -> usize {
        let rest = self.rest(at);
        self.skip_blanks(at + rest.find(BLANKS).unwrap_or(rest.len()))
    }

    /// Passes over white space and comments.
    fn skip_blanks(&self, at: usize) -> usize {
        let mut rest = self.rest(at);
        loop {
            rest = rest.trim_start_matches(BLANKS);
            if !rest.starts_with('#') {
                return self.text.len() - rest.len();
            }
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r');
        }
    }

    /// A block scalar's span runs into the next line's indentation. This is the end of its own last line.
    fn block_scalar_end(&self, end: usize) -> usize {
        let before = self.text.get(..end).unwrap_or_default();
        let trimmed = before.trim_end_matches([' ', '\t']);
        let line = trimmed
            .strip_suffix("\r\n")
            .or_else(|| trimmed.strip_suffix(['\n', '\r']));
        line.map_or(end, str::len).max(self.cursor)
    }
}
