//! Pasted text as lines, with blank ones and the marks of quoting left out.

#[derive(Clone, Copy)]
pub struct Line<'t> {
    pub number: usize,
    pub indent: usize,
    /// The line's text, with no white space at either end.
    pub text: &'t str,
}

impl<'t> Line<'t> {
    /// The two sides of `Key:  value`. Both are empty for any other line.
    pub fn field(&self) -> (&'t str, &'t str) {
        let (key, value) = self.text.split_once(':').unwrap_or_default();
        (key, value.trim())
    }

    pub fn key(&self) -> &'t str {
        self.field().0
    }
}

pub struct Lines<'t> {
    /// The lines not yet read, the next one last.
    rest: Vec<Line<'t>>,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut rest = Vec::new();
        for (index, whole) in text.lines().enumerate() {
            // `>` quotes a line in Markdown and in mail.
            let start =
                whole.trim_start_matches(|c: char| c.is_whitespace() || c == '>' || c == '`');
            let text = start.trim_end().trim_end_matches("```");
            let indent = whole[..whole.len() - start.len()].chars().count();
            if !text.is_empty() {
                rest.push(Line {
                    number: index + 1,
                    indent,
                    text,
                });
            }
        }
        rest.reverse();
        Self { rest }
    }

    pub fn next(&mut self) -> Option<Line<'t>> {
        self.rest.pop()
    }

    pub fn next_key(&self) -> &'t str {
        self.rest.last().map_or("", Line::key)
    }

    /// Takes lines for as long as `belongs` accepts them.
    pub fn take_while(&mut self, mut belongs: impl FnMut(&Line) -> bool) -> Vec<&'t str> {
        let mut taken = Vec::new();
        while let Some(line) = self.rest.pop_if(|line| belongs(line)) {
            taken.push(line.text);
        }
        taken
    }
}
