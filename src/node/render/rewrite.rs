//! Changing the code of one tag, token by token. Its lines and its control of white space stay.

use super::source::Tag;

pub struct TagRewrite<'t> {
    pub tag: &'t Tag<'t>,
    /// One for each token, once any has changed.
    changes: Vec<TokenChange>,
}

#[derive(Default, Clone)]
struct TokenChange {
    before: String,
    replacement: Option<String>,
    after: String,
}

impl<'t> TagRewrite<'t> {
    pub fn new(tag: &'t Tag<'t>) -> Self {
        Self {
            tag,
            changes: Vec::new(),
        }
    }

    /// Makes the tokens from `first` to `last` the arguments of a call. An inner call must be made before an outer one.
    pub fn call(&mut self, function: &str, first: usize, last: usize) {
        let opening = format!(" {function}(");
        self.change(first).before.insert_str(0, &opening);
        self.change(last).after.push(')');
    }

    pub fn replace(&mut self, index: usize, replacement: String) {
        self.change(index).replacement = Some(replacement);
    }

    fn change(&mut self, index: usize) -> &mut TokenChange {
        self.changes
            .resize(self.tag.tokens.len(), TokenChange::default());
        &mut self.changes[index]
    }

    /// Adds the tag to `output`. `source` is the text that it is part of.
    pub fn write(&self, source: &str, output: &mut String) {
        let mut done = self.tag.range.start;
        for (token, change) in self.tag.tokens.iter().zip(&self.changes) {
            let text = change.replacement.as_deref().unwrap_or(token.text);
            output.extend([
                &source[done..token.start],
                &change.before,
                text,
                &change.after,
            ]);
            done = token.end();
        }
        *output += &source[done..self.tag.range.end];
    }
}
