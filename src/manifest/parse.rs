//! One document's text to a tree, within the limits on nesting and aliases.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

use super::node::{Body, Node, Style};
use super::splice::line_start;
use crate::input::MIB;

const DEEPEST: usize = 200;
/// What a node weighs against the alias allowance, besides its text.
const NODE_WEIGHT: usize = 16;

/// How much an input's aliases may expand to, in all.
pub fn alias_allowance(input_length: usize) -> usize {
    (8 * MIB).saturating_add(input_length.saturating_mul(4))
}

/// It never quotes the input, which may hold Secrets.
pub struct Fault {
    line: usize,
    message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.line, self.message)
    }
}

/// The root of a document, or none if it is empty.
pub fn document<'t>(text: &'t str, first_line: usize, allowance: &mut usize) -> Result<Option<Node<'t>>, Fault> {
    let mut builder = Builder { text, first_line, cursor: 0, open: Vec::new(), anchors: BTreeMap::new(), root: None };
    for event in Parser::new_from_str(text) {
        let fault = match event {
            Ok((event, span)) => {
                builder.take(event, &span, allowance).err().map(|message| (span.start.line(), message))
            }
            Err(error) if error.info().contains("limit") => Some((error.marker().line(), too_deep())),
            Err(error) => Some((error.marker().line(), format!("this is not valid YAML or JSON: {}", error.info()))),
        };
        if let Some((line, message)) = fault {
            let (line, message) = likelier_cause(text, line).unwrap_or((line, message));
            return Err(Fault { line: first_line + line.saturating_sub(1), message });
        }
    }
    Ok(builder.root)
}

pub const HELM: &str = "this looks like a Helm template that was not rendered; pipe `helm template` in instead";

/// A parser stumbles some way after these, with a message that does not name them.
fn likelier_cause(text: &str, last_line: usize) -> Option<(usize, String)> {
    let is_action = |rest: &str| {
        let word = rest.trim_start_matches(['-', ' ']);
        rest.starts_with('-')
            || [".", "$", "/*", "include ", "template ", "if ", "range ", "with ", "toYaml "]
                .iter()
                .any(|s| word.starts_with(s))
    };
    text.lines().take(last_line).zip(1..).find_map(|(line, number)| {
        let cause = if line.split("{{").skip(1).any(is_action) {
            HELM
        } else if line.trim_start_matches([' ', '-']).starts_with('\u{a0}') || line.contains(":\u{a0}") {
            "this line has a no-break space, as text from a web page does; replace it with a plain one"
        } else if line.starts_with("```") {
            "this is a Markdown code fence; remove it"
        } else {
            return None;
        };
        Some((number, cause.into()))
    })
}

fn too_deep() -> String {
    format!("nesting passes the limit of {DEEPEST} levels")
}

/// How large a node is once its aliases are expanded.
#[derive(Default, Clone, Copy)]
struct Size {
    weight: usize,
    height: usize,
}

struct Collection<'t> {
    /// Its position so far.
    node: Node<'t>,
    is_map: bool,
    flow: bool,
    anchor: usize,
    children: Vec<Node<'t>>,
    size: Size,
}

struct Builder<'t> {
    text: &'t str,
    first_line: usize,
    /// The end of the last token that was accounted for. Events do not say where `-` and `:` are.
    cursor: usize,
    open: Vec<Collection<'t>>,
    anchors: BTreeMap<usize, (Rc<Node<'t>>, Size)>,
    root: Option<Node<'t>>,
}

impl<'t> Builder<'t> {
    fn take(&mut self, event: Event<'t>, span: &Span, allowance: &mut usize) -> Result<(), String> {
        let range = span.byte_range().unwrap_or_default();
        let line = (self.first_line + span.start.line().saturating_sub(1)) as u32;
        let lead = if event.is_node() { self.lead(range.start) as u32 } else { 0 };
        let at = |start: usize, end: usize, body| Node { lead, start: start as u32, end: end as u32, line, body };
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_string =
                    tag.is_some_and(|tag| !matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")));
                let (style, start, end) = match style {
                    ScalarStyle::Plain { .. } if range.is_empty() => {
                        (if is_string { Style::Other } else { Style::Absent }, self.cursor, self.cursor)
                    }
                    ScalarStyle::Plain { .. } => {
                        (if is_string { Style::Other } else { Style::Plain }, range.start, range.end)
                    }
                    ScalarStyle::SingleQuoted { .. } => (Style::Single, range.start, range.end),
                    ScalarStyle::DoubleQuoted { .. } => (Style::Double, range.start, range.end),
                    _ => (Style::Other, self.cursor, self.block_scalar_end(range.end)),
                };
                let value = if range.is_empty() { "".into() } else { value };
                let size = Size { weight: NODE_WEIGHT + value.len(), height: 0 };
                self.add(at(start, end, Body::Scalar(value, style)), anchor_id, size)
            }
            Event::Alias { anchor_id, .. } => {
                let (target, size) =
                    self.anchors.get(&anchor_id).cloned().ok_or("an alias refers to the node that holds it")?;
                *allowance = allowance.checked_sub(size.weight).ok_or(
                    "aliases expand past the limit of 8 MiB plus four times the input's size, as an alias bomb does",
                )?;
                self.add(at(range.start, range.end, Body::Alias(target)), 0, size)
            }
            Event::SequenceStart { style, anchor_id, .. } | Event::MappingStart { style, anchor_id, .. } => {
                let flow = style == StructureStyle::Flow;
                if flow {
                    self.cursor = self.cursor.max(range.end);
                }
                let node = at(range.start, range.end, Body::Scalar("".into(), Style::Absent));
                let is_map = matches!(event, Event::MappingStart { .. });
                self.open.push(Collection {
                    node,
                    is_map,
                    flow,
                    anchor: anchor_id,
                    children: Vec::new(),
                    size: Size::default(),
                });
                if self.open.len() > DEEPEST { Err(too_deep()) } else { Ok(()) }
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Collection { mut node, is_map, flow, anchor, children, size }) = self.open.pop() else {
                    return Ok(());
                };
                node.end = if flow && !range.is_empty() { range.end } else { self.cursor } as u32;
                node.body = if is_map {
                    let mut entries = Vec::with_capacity(children.len() / 2);
                    let mut children = children.into_iter();
                    entries.extend(std::iter::from_fn(|| Some([children.next()?, children.next()?])));
                    Body::Map { flow, entries: entries.into() }
                } else {
                    Body::List { flow, items: children.into() }
                };
                self.add(node, anchor, Size { weight: size.weight + NODE_WEIGHT, height: size.height + 1 })
            }
            _ => Ok(()),
        }
    }

    fn add(&mut self, mut node: Node<'t>, anchor: usize, size: Size) -> Result<(), String> {
        self.cursor = self.cursor.max(node.end as usize);
        if self.open.len() + size.height > DEEPEST {
            return Err(too_deep());
        }
        if anchor != 0 {
            let shared = Rc::new(node);
            self.anchors.insert(anchor, (shared.clone(), size));
            node = Node { body: Body::Anchored(shared.clone()), ..*shared };
        }
        let Some(parent) = self.open.last_mut() else {
            let first = self.root.replace(node).is_none();
            return if first { Ok(()) } else { Err("a second document begins here without `---`".into()) };
        };
        let is_map = |node: &Node| matches!(node.content().body, Body::Map { .. });
        match parent.children.last().filter(|_| parent.children.len() % 2 == 1) {
            _ if !parent.is_map => {}
            None if !matches!(node.content().body, Body::Scalar(..)) => {
                return Err(
                    "a key is a map or list, which Kubernetes does not accept; quote a value that begins with {{"
                        .into(),
                );
            }
            Some(key) if key.is_merge_key() && !node.merged().iter().all(is_map) => {
                return Err("`<<` can only merge maps".into());
            }
            _ => {}
        }
        parent.size = Size {
            weight: parent.size.weight.saturating_add(size.weight),
            height: parent.size.height.max(size.height),
        };
        parent.children.push(node);
        Ok(())
    }

    /// Finds where the entry of a node that starts at `start` begins, and moves past its indicator.
    fn lead(&mut self, start: usize) -> usize {
        let Some(parent) = self.open.last() else { return start };
        let mut at = self.skip_blanks(self.cursor);
        let rest = |at: usize| self.text.get(at..).unwrap_or_default();
        let next_token =
            |at: usize| self.skip_blanks(at + rest(at).find([' ', '\t', '\r', '\n']).unwrap_or(rest(at).len()));
        if parent.is_map && parent.children.len() % 2 == 1 {
            if !rest(at).starts_with(':') {
                return self.cursor;
            }
        } else if parent.flow {
            return if rest(at).starts_with(',') { self.skip_blanks(at + 1) } else { at };
        } else if parent.is_map {
            // Anchors and tags on earlier lines are the map's, not its first key's.
            let line = if at < start { line_start(self.text, start) } else { 0 };
            while at < line {
                at = next_token(at);
            }
            return at.min(start);
        } else {
            while at < start && (!rest(at).starts_with('-') || rest(at).starts_with("---")) {
                at = next_token(at);
            }
            if !rest(at).starts_with('-') {
                return self.cursor;
            }
        }
        self.cursor = at + 1;
        at
    }

    fn skip_blanks(&self, at: usize) -> usize {
        let mut rest = self.text.get(at..).unwrap_or_default();
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n']);
            if !rest.starts_with('#') {
                return self.text.len() - rest.len();
            }
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r');
        }
    }

    /// A block scalar's span runs into the next line's indentation; this is the end of its own last line.
    fn block_scalar_end(&self, end: usize) -> usize {
        let before = self.text.get(..end).unwrap_or_default();
        let trimmed = before.trim_end_matches([' ', '\t']);
        let line = trimmed.strip_suffix("\r\n").or_else(|| trimmed.strip_suffix(['\n', '\r']));
        line.map_or(end, str::len).max(self.cursor)
    }
}
