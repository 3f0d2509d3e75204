//! A template's tags, and which of them rest on something that the trial does not know.
//!
//! In `{% if env.A %}{% set b = 1 %}{% endif %}{{ b }}`, where the input does not show `A`, the value of the `if` is
//! uncertain. So the path to the `set` is, and with it the name `b` and the value of the last tag.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::Error;

use super::code::Read;
use super::uncertainty::{self, Uncertainty};
use crate::node::render::Template;
use crate::node::render::load::Saved;
use crate::node::render::prepare::SHELL_LENGTH_TAG;
use crate::node::render::source::{Source, Tag};
use crate::node::render::template::Neighbours;

/// A tag, with what the trial has found out about it.
pub struct TracedTag<'t> {
    pub code: Tag<'t>,
    /// The index of its file in [`Tags::files`].
    file: usize,
    /// The index of the tag that opened its block or branch.
    parent: Option<usize>,
    /// The names in it that the template has certainly given a value by then.
    own_names: Vec<&'t str>,
    /// The mark that stands in place of its expression, if the trial cannot run that.
    stand_in: Option<String>,
    /// How far the tag's own value is uncertain.
    pub value: Option<Uncertainty>,
    /// How far it is uncertain that the template comes to the tag.
    pub path: Option<Uncertainty>,
}

impl TracedTag<'_> {
    pub fn reads(&self) -> Vec<Read<'_>> {
        match self.stand_in {
            Some(_) => Vec::new(),
            None => self.code.reads(&self.own_names),
        }
    }

    /// The greater of its two uncertainties.
    pub fn either(&self) -> Option<Uncertainty> {
        self.value.clone().max(self.path.clone())
    }

    /// Whether a name that it reads is the template's own, such as the target of a `set`.
    fn is_own(&self, read: Read) -> bool {
        matches!(read, Read::Name(name) if self.own_names.contains(&name))
    }

    /// Puts `mark` in place of its expression. Returns false where that cannot be done, or has been.
    pub fn replace_by(&mut self, mark: &str) -> bool {
        let has_expression = match self.code.keyword() {
            "" | "include" | "if" | "elif" | "for" => true,
            "set" => !self.code.opens_block(),
            _ => false,
        };
        if !has_expression || self.stand_in.as_deref() == Some(mark) {
            return false;
        }
        self.stand_in = Some(mark.into());
        true
    }

    /// The tag as the trial runs it, such as `{%- if '«unknown:A»' %}`. Its lines and its control of white space stay.
    fn text(&self, source: &str) -> String {
        let Tag { range, tokens, .. } = &self.code;
        let (Some(mark), Some(first), Some(last)) = (&self.stand_in, tokens.first(), tokens.last())
        else {
            return source[range.clone()].into();
        };
        let opener = &source[range.start..first.start];
        let closer = &source[last.end()..range.end];
        let lines = "\n".repeat(source[first.start..last.end()].matches('\n').count());
        let words_before = |word: &str| {
            let words = tokens.iter().map(|token| token.text);
            words
                .take_while(|&one| one != word)
                .collect::<Vec<_>>()
                .join(" ")
        };
        match self.code.keyword() {
            keyword @ ("if" | "elif") => format!("{opener}{keyword} '{mark}'{lines}{closer}"),
            "set" => format!("{opener}{} = '{mark}'{lines}{closer}", words_before("=")),
            // The mark before the loop stands for all its rounds.
            "for" => format!("{mark}{opener}{} in []{lines}{closer}", words_before("in")),
            // An `include` becomes a tag that prints.
            _ => {
                let (opener, closer) = (opener.replace('%', "{"), closer.replace('%', "}"));
                format!("{opener} '{mark}' | safe{lines} {closer}")
            }
        }
    }
}

struct TemplateFile<'t> {
    name: &'t str,
    text: &'t str,
}

/// A block whose end has not been read yet.
#[derive(Default)]
struct OpenBlock<'t> {
    /// The index of its tag. The file itself is a block with none.
    tag: Option<usize>,
    bound_names: Vec<&'t str>,
}

/// The tags of a template, and of the neighbours that it names.
pub struct Tags<'t> {
    template: &'t Template,
    /// The first is the template's own.
    files: Vec<TemplateFile<'t>>,
    pub all: Vec<TracedTag<'t>>,
    /// The indices of the macros and imports.
    definitions: Vec<usize>,
    /// The template's own names that may have another value, or none, in a pod.
    uncertain_names: BTreeMap<&'t str, Option<Uncertainty>>,
}

impl<'t> Tags<'t> {
    pub fn new(template: &'t Template) -> Self {
        let mut tags = Self {
            template,
            files: vec![TemplateFile {
                name: &template.origin,
                text: &template.text,
            }],
            all: Vec::new(),
            definitions: Vec::new(),
            uncertain_names: BTreeMap::new(),
        };
        let mut next = 0;
        while next < tags.files.len() {
            tags.add_tags_of(next);
            tags.add_neighbours_named_in(next);
            next += 1;
        }
        tags
    }

    fn add_neighbours_named_in(&mut self, file: usize) {
        let Neighbours::Files(neighbours) = &self.template.neighbours else {
            return;
        };
        for string in Source::new(self.files[file].text).strings() {
            if let Some((name, Saved::Text(text))) =
                neighbours.get_key_value(string.trim_start_matches("./"))
                && *name != self.template.name
                && self.files.iter().all(|known| known.name != name)
            {
                self.files.push(TemplateFile { name, text });
            }
        }
    }

    fn add_tags_of(&mut self, file: usize) {
        let mut blocks = vec![OpenBlock::default()];
        for code in authors_tags(self.files[file].text) {
            let (index, keyword) = (self.all.len(), code.keyword());
            let parent = blocks.last().and_then(|block| block.tag);
            let is_bound =
                |name: &&str| blocks.iter().any(|block| block.bound_names.contains(name));
            let own_names = code
                .tokens
                .iter()
                .map(|token| token.text)
                .filter(is_bound)
                .collect();

            let ends_branch = keyword.starts_with("end") || matches!(keyword, "elif" | "else");
            if ends_branch && blocks.len() > 1 {
                blocks.pop();
            }
            // A `{% set a %}…{% endset %}` binds its name at its end.
            let newly_bound = match (keyword, parent) {
                ("endset", Some(set)) => self.all[set].code.bound_names(),
                ("set", _) if code.opens_block() => Vec::new(),
                _ => code.bound_names(),
            };
            if code.opens_block() || matches!(keyword, "elif" | "else") {
                blocks.push(OpenBlock {
                    tag: Some(index),
                    bound_names: Vec::new(),
                });
            }
            if let Some(block) = blocks.last_mut() {
                block.bound_names.extend(newly_bound);
            }

            if matches!(keyword, "macro" | "import") {
                self.definitions.push(index);
            }
            self.all.push(TracedTag {
                code,
                file,
                parent,
                own_names,
                stand_in: None,
                value: None,
                path: None,
            });
        }
    }

    pub fn is_uncertain_name(&self, name: &str) -> bool {
        self.uncertain_names.contains_key(name)
    }

    /// Works out each tag's uncertainties. `outside` knows those of what the template does not make itself.
    /// Names are not told apart by scope, which errs towards not knowing.
    pub fn trace(&mut self, outside: impl Fn(Read) -> Option<Uncertainty>) {
        // A macro or a loop can use a name that a later tag assigns, so this repeats until nothing changes.
        loop {
            let names_before = self.uncertain_names.clone();
            let values_before: Vec<_> = self.all.iter().map(|tag| tag.value.clone()).collect();
            for index in 0..self.all.len() {
                self.update(index, &outside);
                self.spread(index);
            }
            let values = self.all.iter().map(|tag| &tag.value);
            if names_before == self.uncertain_names && values.eq(&values_before) {
                return;
            }
        }
    }

    /// Gives a tag the uncertainty of what it reads, and of the branch that it is in.
    fn update(&mut self, index: usize, outside: impl Fn(Read) -> Option<Uncertainty>) {
        let tag = &self.all[index];
        let mut value = tag
            .value
            .clone()
            .max(tag.stand_in.as_deref().and_then(uncertainty::of_text));
        for read in tag.reads() {
            if let Read::Name(name) = read {
                value = value.max(self.uncertain_names.get(name).cloned().flatten());
            }
            if !tag.is_own(read) {
                value = value.max(outside(read));
            }
        }
        let path = tag.parent.and_then(|parent| self.all[parent].either());
        (self.all[index].value, self.all[index].path) = (value, path);
    }

    /// Passes a tag's uncertainty on to the names that it assigns, and to the tags that depend on it.
    fn spread(&mut self, index: usize) {
        let uncertainty = self.all[index].either();
        if uncertainty.is_none() {
            return;
        }
        for name in self.all[index].code.assigned_names() {
            let of_name = self.uncertain_names.entry(name).or_default();
            *of_name = of_name.take().max(uncertainty.clone());
        }
        for other in self.dependants_of(index) {
            self.all[other].value = self.all[other].value.take().max(uncertainty.clone());
        }
    }

    /// The other tags whose value depends on this one: a block that gathers its output, a loop that it ends, a macro
    /// that it calls, and an import of the name that it sets.
    fn dependants_of(&self, index: usize) -> Vec<usize> {
        let tag = &self.all[index];
        let ends_loop = matches!(tag.code.keyword(), "break" | "continue");
        let is_exported = tag.code.keyword() == "set" && tag.file > 0;
        let called = tag.code.called_names();

        let blocks = std::iter::successors(tag.parent, |&parent| self.all[parent].parent);
        let blocks = blocks.filter(|&block| match self.all[block].code.keyword() {
            "for" => ends_loop,
            keyword => matches!(keyword, "set" | "macro" | "filter"),
        });
        let definitions = self.definitions.iter().copied().filter(|&definition| {
            let code = &self.all[definition].code;
            match code.keyword() {
                "macro" => called.contains(&code.word(1)),
                _ => is_exported,
            }
        });
        blocks.chain(definitions).collect()
    }

    /// The index of the tag that an error points at.
    pub fn find(&self, error: &Error) -> Option<usize> {
        let name = error.name()?;
        let is_named =
            |file: &TemplateFile| file.name == name || file.name == name.trim_start_matches("./");
        let file = self.files.iter().position(is_named)?;
        // The engine's text has the same tags, but at other offsets.
        let offset = error.range()?.start;
        let tags = authors_tags(error.template_source()?);
        let number = tags.iter().position(|tag| tag.range.contains(&offset))?;
        let index = number + self.all.iter().position(|tag| tag.file == file)?;
        if index >= self.all.len() {
            return None;
        }
        Some(index)
    }

    /// `file:line`
    pub fn location(&self, tag: &TracedTag) -> String {
        let TemplateFile { name, text } = self.files[tag.file];
        let line = text[..tag.code.range.start].matches('\n').count() + 1;
        format!("{name}:{line}")
    }

    /// The template, with a mark in place of each expression that has been replaced.
    pub fn template(&self) -> Template {
        let mut template = self.template.clone();
        for (index, file) in self.files.iter().enumerate() {
            let (mut text, mut done) = (String::new(), 0);
            for tag in self.all.iter().filter(|tag| tag.file == index) {
                text += &file.text[done..tag.code.range.start];
                text += &tag.text(file.text);
                done = tag.code.range.end;
            }
            text += &file.text[done..];
            match &mut template.neighbours {
                Neighbours::Files(files) if index > 0 => {
                    Arc::make_mut(files).insert(file.name.into(), Saved::Text(text.into()));
                }
                _ => template.text = text.into(),
            }
        }
        template
    }
}

/// The tags of a text, less those that podinit has put in for the engine.
fn authors_tags(text: &str) -> Vec<Tag<'_>> {
    let is_authors = |tag: &Tag| text[tag.range.clone()] != *SHELL_LENGTH_TAG;
    Source::new(text).tags().filter(is_authors).collect()
}
