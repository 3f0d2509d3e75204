//! What a template takes from outside, as far as can be seen without running it.

use std::collections::BTreeSet;

use minijinja::Environment;

use crate::base::wording::is_shell_name;
use crate::node::render::load::Saved;
use crate::node::render::prepare::prepare;
use crate::node::render::source::{Source, SourcePart};
use crate::node::render::template::{Neighbours, is_partial};
use crate::node::render::{Template, Values, shell};
use crate::tool::text::has_word;

impl Template {
    /// Whether it uses a global value or function, rather than only holding that word.
    pub fn uses_global(&self, name: &str) -> bool {
        self.uses_any_global(&[name])
    }

    fn uses_any_global(&self, names: &[&str]) -> bool {
        let paths = self.outside_names();
        let mut globals = paths.iter().filter_map(|path| path.split('.').next());
        globals.any(|global| names.contains(&global))
    }

    /// Whether it makes look-ups of its own.
    pub fn looks_up(&self) -> bool {
        self.uses_any_global(&["find_ip", "find_ips", "find_nic"])
    }

    /// The environment variables that it may read by name.
    pub fn variables_read(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for path in self.outside_names() {
            match path.split('.').collect::<Vec<_>>()[..] {
                // The engine cannot see which variable `env["A"]` or `env.get("A")` asks for.
                ["env"] | ["env", "get", ..] => names.extend(self.quoted_names()),
                ["env", variable, ..] => drop(names.insert(variable.into())),
                _ => {}
            }
        }
        names
    }

    /// Whether it may read another variable than these, also under a name that it computes.
    pub fn reads_env_beyond(&self, names: &[&str]) -> bool {
        self.outside_names().iter().any(|path| {
            let mut steps = path.split('.');
            steps.next() == Some("env") && steps.next().is_none_or(|name| !names.contains(&name))
        })
    }

    fn quoted_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for text in self.texts() {
            names.extend(Source::new(text).strings().map(String::from));
        }
        names.retain(|name| is_shell_name(&name.replace(['.', '-'], "_")));
        names
    }

    /// The template's own text, and that of the partials that were read with it.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let mut texts = vec![&*self.text];
        if let Neighbours::Files(files) = &self.neighbours {
            texts.extend(files.iter().filter_map(|(name, saved)| match saved {
                Saved::Text(text) if is_partial(name) => Some(&**text),
                _ => None,
            }));
        }
        texts.into_iter()
    }

    /// The `#!` line that its output will begin with, if that is plain to see.
    pub fn shebang(&self) -> Option<&str> {
        for part in Source::new(&self.text).parts() {
            let SourcePart::Text(range) = part else {
                return None;
            };
            let text = self.text[range].trim_start();
            if !text.is_empty() {
                // A line that does not end in this text goes on in a tag.
                return Some(text.strip_prefix("#!")?.split_once('\n')?.0);
            }
        }
        None
    }

    /// Whether it is a shell script that plainly does not end by becoming another program.
    pub fn never_execs(&self) -> bool {
        let is_shell = self.shebang().is_none() || shell::is_script("", &self.text);
        let mut code = self
            .text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        let has_other_templates = Source::new(&self.text)
            .tags()
            .any(|tag| matches!(tag.keyword(), "include" | "import" | "from" | "extends"));
        is_shell && !has_other_templates && !code.any(|line| has_word(line, "exec"))
    }

    /// What the engine finds it and its partials to take from outside, such as `ip` or `env.PORT`.
    /// A template that does not compile takes nothing, and the trial reports that.
    fn outside_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for text in self.texts() {
            let source = prepare(&self.origin, text).unwrap_or_default();
            if let Ok(template) = Environment::empty().template_from_str(&source) {
                names.extend(template.undeclared_variables(true));
            }
        }
        names
    }
}

impl Values {
    /// The `--var`s, and the `--set`s that pass `test`, with the earlier ones that those may read in `vars`.
    pub fn keeping(&self, test: impl Fn(&str, &Template) -> bool) -> Self {
        let (mut kept, mut are_earlier_ones_read) = (Vec::new(), false);
        for variable in self.0.iter().rev() {
            let template = variable.template.as_ref();
            if are_earlier_ones_read
                || template.is_none_or(|template| test(&variable.name, template))
            {
                are_earlier_ones_read |=
                    template.is_some_and(|template| template.uses_global("vars"));
                kept.insert(0, variable.clone());
            }
        }
        Self(kept)
    }

    /// Whether a `--set` calls `file()`.
    pub fn reads_files(&self) -> bool {
        self.templates().any(|one| one.uses_global("file"))
    }
}
