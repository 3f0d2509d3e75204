//! A template's tags, and which of them rest on something that the trial does not know.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use minijinja::Error;
use regex_lite::Regex;

use crate::node::render::Template;
use crate::node::render::load::Saved;
use crate::node::render::prepare::{SHELL_LENGTH, literal_stretches};
use crate::node::render::template::Neighbours;
use crate::tool::k8s::inside::first_mark;

/// How far a value in the trial may be from the pod's, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// A made-up address that fits the selector.
    Address,
    /// Another made-up fact of the node.
    Node,
    /// It is the pod's unless something that the input does not show interferes, such as the image's `ENV`.
    Assumed,
    /// The trial has nothing but a mark.
    Marked,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Uncertainty {
    pub distance: Distance,
    pub mark: String,
}

/// What a tag takes from outside the template.
#[derive(Clone, Copy, PartialEq)]
pub enum Read<'t> {
    Env(&'t str),
    Var(&'t str),
    File(&'t str),
    /// A variable or file whose name is not spelled out.
    Computed,
    /// Any other name, or a function's.
    Name(&'t str),
}

pub struct Tag {
    /// The index of its text among the template's sources.
    source: usize,
    range: Range<usize>,
    /// What stands there now.
    code: String,
    /// The mark that stands for all the rounds of a loop that could not be run.
    lead: String,
    /// Its names, quoted texts and signs, from its opening braces on.
    words: Vec<String>,
    /// The tag that opened its block or branch.
    parent: Option<usize>,
    /// About its own value.
    pub value: Option<Uncertainty>,
    /// About whether the template comes to it.
    pub path: Option<Uncertainty>,
    /// The template's own names in it that may have another value, or none, in a pod.
    pub uncertain_names: Vec<String>,
}

impl Tag {
    pub fn prints(&self) -> bool {
        self.code.starts_with("{{")
    }

    fn keyword(&self) -> &str {
        let first = self
            .words
            .iter()
            .find(|word| word.starts_with(char::is_alphabetic));
        first.filter(|_| !self.prints()).map_or("", String::as_str)
    }

    pub fn is_branch(&self) -> bool {
        matches!(
            self.keyword(),
            "if" | "elif" | "for" | "include" | "extends"
        )
    }

    /// Whether it may leave out the part of itself that is `spot`.
    pub fn may_skip(&self, spot: &str) -> bool {
        let code = Vec::from_iter(
            self.words
                .iter()
                .map(String::as_str)
                .skip_while(|word| !self.prints() && *word != self.keyword())
                .skip(1),
        );
        let first_word = words(spot).into_iter().next().unwrap_or_default();
        let before = code
            .iter()
            .rposition(|word| *word == first_word)
            .map_or(&code[..], |at| &code[..at]);
        before.iter().any(|word| ["and", "or"].contains(word))
            || code
                .iter()
                .any(|word| ["if", "default", "d", "get"].contains(word))
    }

    fn opens_block(&self) -> bool {
        let always = [
            "if",
            "for",
            "macro",
            "call",
            "filter",
            "with",
            "block",
            "autoescape",
        ];
        always.contains(&self.keyword())
            || self.keyword() == "set" && !self.words.iter().any(|word| word == "=")
    }

    /// The names that it gives a value.
    fn assigns(&self) -> impl Iterator<Item = &String> {
        let end = match self.keyword() {
            "set" => Some("="),
            "for" => Some("in"),
            "macro" | "with" | "import" | "from" | "call" => Some(""),
            _ => None,
        };
        let words = self
            .words
            .iter()
            .skip_while(|word| *word != self.keyword())
            .skip(1);
        words
            .take_while(move |word| end.is_some_and(|end| *word != end))
            .filter(|word| word.starts_with(|c: char| c.is_alphabetic() || c == '_'))
    }

    pub fn reads(&self) -> Vec<Read<'_>> {
        fn quoted(word: &str) -> Option<&str> {
            word.strip_prefix(['"', '\''])?
                .strip_suffix(['"', '\''])
                .filter(|text| !text.contains('\\'))
        }
        let words = Vec::from_iter(self.words.iter().map(String::as_str));
        let read = |at: usize| {
            let in_map = |name| {
                if words[at] == "env" {
                    Read::Env(name)
                } else {
                    Read::Var(name)
                }
            };
            Some(match words[at - 1..] {
                [".", name @ "gateway", ..] | [".", name, "(", ..] => Read::Name(name),
                [".", ..] => return None,
                [_, "env" | "vars", ".", "get", "(", name, ")" | ",", ..]
                | [_, "env" | "vars", "[", name, "]", ..] => {
                    quoted(name).map_or(Read::Computed, in_map)
                }
                [_, "env" | "vars", ".", name, next, ..] if next != "(" => in_map(name),
                [_, "file", "(", path, ")" | ",", ..] => {
                    quoted(path).map_or(Read::Computed, Read::File)
                }
                [_, "env" | "vars", ..] | [_, "file", "(", ..] => Read::Computed,
                _ => Read::Name(words[at]),
            })
        };
        (1..words.len()).filter_map(read).collect()
    }

    /// Puts `mark` in place of its expression. Returns false where that cannot be done, or has been.
    pub fn replace_by(&mut self, mark: &str) -> bool {
        let names = Vec::from_iter(self.assigns().map(String::as_str)).join(", ");
        let (open, code, close) = match self.keyword() {
            "" | "include" => ("{{", format!("'{mark}' | safe"), "}}"),
            keyword @ ("if" | "elif") => ("{%", format!("{keyword} '{mark}'"), "%}"),
            "for" => ("{%", format!("for {names} in [] if '{mark}'"), "%}"),
            "set" if !self.opens_block() => {
                let target = self
                    .code
                    .split('=')
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches(['{', '%', '-', '+']);
                (
                    "{%",
                    format!("{} = '{mark}'", target.trim().replace('\n', " ")),
                    "%}",
                )
            }
            _ => return false,
        };
        if self.keyword() == "for" {
            self.lead = mark.into();
        }
        // Its lines and its control of white space stay.
        let control = |is_there: bool| if is_there { "-" } else { "" };
        let (before, after) = (
            control(self.code[2..].starts_with('-')),
            control(self.code.ends_with("-}}") || self.code.ends_with("-%}")),
        );
        let lines = "\n".repeat(self.code.matches('\n').count());
        let code = format!("{open}{before} {code}{lines} {after}{close}");
        self.words = words(&code);
        std::mem::replace(&mut self.code, code) != self.code
    }
}

fn words(code: &str) -> Vec<String> {
    static WORD: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+|[=!<>]=|\S"#).ok()
    });
    WORD.iter()
        .flat_map(|word| word.find_iter(code))
        .map(|found| found.as_str().into())
        .collect()
}

/// Where each tag with code in it stands.
fn tag_ranges(text: &str) -> Vec<Range<usize>> {
    let stretches = literal_stretches(text);
    let between = stretches
        .windows(2)
        .map(|pair| pair[0].0 + pair[0].1.len()..pair[1].0);
    between
        .filter(|range| {
            !text[range.clone()].starts_with("{#") && text[range.clone()] != *SHELL_LENGTH
        })
        .collect()
}

/// The tags of a template, and of the neighbours that it names.
pub struct Tags<'t> {
    template: &'t Template,
    /// Each text with its name. The first is the template's own.
    sources: Vec<(&'t str, &'t str)>,
    pub all: Vec<Tag>,
    /// The indices of the macros and imports.
    definitions: Vec<usize>,
}

impl<'t> Tags<'t> {
    pub fn new(template: &'t Template) -> Self {
        let mut tags = Self {
            template,
            sources: vec![(&template.origin, &template.text)],
            all: Vec::new(),
            definitions: Vec::new(),
        };
        let mut next = 0;
        while let Some(&(_, text)) = tags.sources.get(next) {
            tags.add(next, text);
            next += 1;
            let Neighbours::Files(files) = &template.neighbours else {
                break;
            };
            for (name, saved) in files
                .iter()
                .filter(|(name, _)| **name != template.name && text.contains(*name))
            {
                if let Saved::Text(text) = saved
                    && tags.sources.iter().all(|(known, _)| known != name)
                {
                    tags.sources.push((name, text));
                }
            }
        }
        tags
    }

    fn add(&mut self, source: usize, text: &str) {
        let mut open: Vec<usize> = Vec::new();
        for range in tag_ranges(text) {
            let code = text[range.clone()].to_owned();
            let is_raw = code.starts_with("{%")
                && code[2..]
                    .trim_start_matches(['-', '+'])
                    .trim_start()
                    .starts_with("raw");
            let words = if is_raw { Vec::new() } else { words(&code) };
            let tag = Tag {
                source,
                range,
                words,
                code,
                lead: String::new(),
                parent: open.last().copied(),
                value: None,
                path: None,
                uncertain_names: Vec::new(),
            };
            if tag.keyword().starts_with("end") || tag.keyword() == "elif" {
                open.pop();
            }
            if tag.opens_block() || tag.keyword() == "elif" {
                open.push(self.all.len());
            }
            if matches!(tag.keyword(), "macro" | "import") {
                self.definitions.push(self.all.len());
            }
            self.all.push(tag);
        }
    }

    /// Works out each tag's uncertainties. Names are not told apart by scope, which errs towards not knowing.
    pub fn follow(&mut self, outside: impl Fn(Read) -> Option<Uncertainty>) {
        let mut names: BTreeMap<String, Option<Uncertainty>> = BTreeMap::new();
        loop {
            let before = (
                names.clone(),
                Vec::from_iter(self.all.iter().map(|tag| tag.value.clone())),
            );
            for index in 0..self.all.len() {
                let tag = &self.all[index];
                let of_read = |read| match read {
                    Read::Name(name) if names.contains_key(name) => {
                        names[name].clone().max(outside(read))
                    }
                    _ => outside(read),
                };
                let marked = first_mark(&tag.code).map(|mark| Uncertainty {
                    distance: Distance::Marked,
                    mark: mark.into(),
                });
                let value = tag
                    .reads()
                    .into_iter()
                    .filter_map(of_read)
                    .max()
                    .max(marked)
                    .max(tag.value.clone());
                let path = tag.parent.and_then(|parent| {
                    self.all[parent]
                        .value
                        .clone()
                        .max(self.all[parent].path.clone())
                });
                let either = value.clone().max(path.clone());
                let uncertain_names = tag
                    .words
                    .iter()
                    .filter(|&word| names.contains_key(word))
                    .cloned()
                    .collect();
                let tag = &mut self.all[index];
                (tag.value, tag.path, tag.uncertain_names) = (value, path, uncertain_names);
                if either.is_none() {
                    continue;
                }
                for name in self.all[index].assigns() {
                    names.insert(
                        name.clone(),
                        either.clone().max(names.get(name).cloned().flatten()),
                    );
                }
                for other in self.resting_on(index) {
                    self.all[other].value = self.all[other].value.take().max(either.clone());
                }
            }
            if before.0 == names && self.all.iter().map(|tag| &tag.value).eq(&before.1) {
                return;
            }
        }
    }

    /// The other tags whose value rests on this one: a block that gathers its output, a loop that it ends, a macro
    /// that it calls, and an import of the name that it sets.
    fn resting_on(&self, index: usize) -> Vec<usize> {
        let tag = &self.all[index];
        let ends_loop = matches!(tag.keyword(), "break" | "continue");
        let blocks = std::iter::successors(tag.parent, |&parent| self.all[parent].parent);
        let gathers = |&block: &usize| match self.all[block].keyword() {
            "for" => ends_loop,
            keyword => matches!(keyword, "set" | "macro" | "filter"),
        };
        let mut found = Vec::from_iter(blocks.filter(gathers));
        let exports = tag.keyword() == "set" && tag.source > 0;
        let called = Vec::from_iter(
            tag.words
                .windows(3)
                .filter(|three| three[0] != "|" && three[2] == "(")
                .map(|three| &three[1]),
        );
        if exports || !called.is_empty() {
            found.extend(self.definitions.iter().filter(|&&other| {
                match self.all[other].keyword() {
                    "macro" => self.all[other]
                        .assigns()
                        .next()
                        .is_some_and(|name| called.contains(&name)),
                    _ => exports,
                }
            }));
        }
        found
    }

    /// The index of the tag that an error points at.
    pub fn find(&self, error: &Error) -> Option<usize> {
        let name = error.name()?;
        let source = self
            .sources
            .iter()
            .position(|&(known, _)| known == name || known == name.trim_start_matches("./"))?;
        // The engine's text has the same tags, but at other offsets.
        let offset = error.range()?.start;
        let number = tag_ranges(error.template_source()?)
            .iter()
            .position(|range| range.contains(&offset))?;
        let first = self.all.iter().position(|tag| tag.source == source)?;
        Some(first + number).filter(|&index| index < self.all.len())
    }

    /// `file:line`
    pub fn place(&self, tag: &Tag) -> String {
        let (name, text) = self.sources[tag.source];
        format!(
            "{name}:{}",
            text[..tag.range.start].matches('\n').count() + 1
        )
    }

    /// The template with its tags as they are now.
    pub fn template(&self) -> Template {
        let mut template = self.template.clone();
        for (source, &(name, old)) in self.sources.iter().enumerate() {
            let (mut text, mut done) = (String::new(), 0);
            for tag in self.all.iter().filter(|tag| tag.source == source) {
                text.extend([&old[done..tag.range.start], &tag.lead, &tag.code]);
                done = tag.range.end;
            }
            text += &old[done..];
            match &mut template.neighbours {
                Neighbours::Files(files) if source > 0 => {
                    drop(Arc::make_mut(files).insert(name.into(), Saved::Text(text.into())))
                }
                _ => template.text = text.into(),
            }
        }
        template
    }
}
