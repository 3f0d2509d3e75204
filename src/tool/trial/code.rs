//! What the code of one tag reads, assigns and calls.

use crate::node::render::source::Tag;

/// What a tag takes from outside itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Read<'t> {
    /// `env.A`, `env["A"]` or `env.get("A")`
    Env(&'t str),
    /// The same of `vars`.
    Var(&'t str),
    /// `file("/a")`
    File(&'t str),
    /// A variable or file whose name is not spelled out, as in `env[name]`.
    Computed,
    /// Any other name, or a function's.
    Name(&'t str),
}

impl<'t> Tag<'t> {
    /// Whether it decides which other tags are run.
    pub fn is_branch(&self) -> bool {
        matches!(
            self.keyword(),
            "if" | "elif" | "for" | "include" | "extends"
        )
    }

    /// Whether an `{% end… %}` belongs to it.
    pub fn opens_block(&self) -> bool {
        match self.keyword() {
            "if" | "for" | "macro" | "call" | "filter" | "with" | "block" | "autoescape" => true,
            "set" => self.position_of("=").is_none(),
            _ => false,
        }
    }

    pub fn position_of(&self, word: &str) -> Option<usize> {
        self.tokens.iter().position(|token| token.text == word)
    }

    /// Whether it may run without using a name that is in it, as `a or b` and `b | default(1)` do for `b`.
    pub fn may_skip(&self, name: &str) -> bool {
        let code = &self.tokens[usize::from(!self.prints)..];
        let last_use = code.iter().rposition(|token| token.text == name);
        let before = &code[..last_use.unwrap_or(code.len())];
        before
            .iter()
            .any(|token| matches!(token.text, "and" | "or"))
            || code
                .iter()
                .any(|token| matches!(token.text, "if" | "default" | "d" | "get"))
    }

    /// The names that it may give a value: `a` and `b` in `{% for a, b in c %}`, and `ns` in `{% set ns.a = 1 %}`.
    pub fn assigned_names(&self) -> Vec<&'t str> {
        let end = match self.keyword() {
            "set" => self.position_of("="),
            "for" => self.position_of("in"),
            "macro" | "with" | "import" | "from" | "call" => None,
            _ => return Vec::new(),
        };
        let targets = self.tokens.iter().take(end.unwrap_or(usize::MAX)).skip(1);
        targets
            .filter(|token| token.is_name())
            .map(|token| token.text)
            .collect()
    }

    /// The assigned names that certainly hide a global: `a` and `b` in `{% macro m(a, b=c) %}`.
    pub fn bound_names(&self) -> Vec<&'t str> {
        let keyword = self.keyword();
        let is_bound = |index: usize| {
            let (previous, next) = (self.word_before(index), self.word(index + 1));
            match keyword {
                "set" | "for" => previous != "." && next != ".",
                "with" => next == "=",
                "macro" => matches!(previous, "(" | ",") && matches!(next, "," | "=" | ")"),
                _ => false,
            }
        };
        let mut names = self.assigned_names();
        names.retain(|name| self.position_of(name).is_some_and(is_bound));
        names
    }

    /// The functions and macros that it calls.
    pub fn called_names(&self) -> Vec<&'t str> {
        let is_call =
            |&index: &usize| self.word(index + 1) == "(" && self.word_before(index) != "|";
        (0..self.tokens.len())
            .filter(is_call)
            .map(|index| self.word(index))
            .collect()
    }

    /// `own_names` are those that the template has given another meaning where this tag stands.
    pub fn reads(&self, own_names: &[&str]) -> Vec<Read<'_>> {
        // What stands before the `=` of a `set` or the `in` of a `for` is assigned, and not read.
        let targets_end = match self.keyword() {
            "set" => self.position_of("=").or(Some(1)),
            "for" => self.position_of("in"),
            _ => None,
        };
        let read = targets_end.map_or(0, |end| end + 1)..self.tokens.len();
        read.filter_map(|index| self.read_at(index, own_names))
            .collect()
    }

    fn read_at(&self, index: usize, own_names: &[&str]) -> Option<Read<'_>> {
        let name = self.word(index);
        let following = [1, 2, 3, 4, 5].map(|step| self.word(index + step));
        let string_at = |step: usize| self.tokens.get(index + step)?.string.as_deref();
        if self.word_before(index) == "." {
            // Of a NIC's fields only the gateway is not made up with it.
            let counts = name == "gateway" || following[0] == "(";
            if !counts {
                return None;
            }
            return Some(Read::Name(name));
        }
        if own_names.contains(&name) {
            return Some(Read::Name(name));
        }
        let in_map = if name == "env" { Read::Env } else { Read::Var };
        let spelled_out = match (name, following) {
            ("env" | "vars", [".", "get", "(", _, ")" | ","]) => string_at(4).map(in_map),
            ("env" | "vars", ["[", _, "]", ..]) => string_at(2).map(in_map),
            ("env" | "vars", [".", key, next, ..]) if next != "(" => Some(in_map(key)),
            ("file", ["(", _, ")" | ",", ..]) => string_at(2).map(Read::File),
            ("env" | "vars", _) | ("file", ["(", ..]) => None,
            _ => Some(Read::Name(name)),
        };
        Some(spelled_out.unwrap_or(Read::Computed))
    }
}
