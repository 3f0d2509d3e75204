//! Cutting the input into documents: at `---`, or between JSON objects.

use std::ops::Range;

use serde::de::IgnoredAny;

/// YAML lets any document begin with a byte order mark, as one does where files were joined.
pub const BOM: char = '\u{feff}';

pub struct Split {
    /// Each document's bytes, with its leading `---`, and the line that it starts on.
    pub documents: Vec<(Range<usize>, usize)>,
    pub is_json: bool,
}

pub fn documents(text: &str) -> Split {
    let in_json = json_starts(text);
    let is_json = in_json.is_some();
    let mut starts = in_json.unwrap_or_else(|| yaml_starts(text));
    starts.push(text.len());
    starts.dedup();
    let mut documents = Vec::new();
    let mut line = 1;
    for (&start, &end) in starts.iter().zip(starts.iter().skip(1)) {
        let content = text[start..end].trim_start_matches(BOM);
        documents.push((end - content.len()..end, line));
        if end < text.len() {
            line += content.bytes().filter(|&byte| byte == b'\n').count();
        }
    }
    Split { documents, is_json }
}

pub fn is_json(text: &str) -> bool {
    json_starts(text).is_some()
}

/// Where each object begins, if the text is nothing but JSON.
fn json_starts(text: &str) -> Option<Vec<usize>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut starts = vec![0];
    while let Some(value) = stream.next() {
        value.ok()?;
        starts.push(text.len() - text.get(stream.byte_offset()..)?.trim_start().len());
    }
    Some(starts)
}

fn yaml_starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    let mut offset = 0;
    let mut previous_line = "";
    // Directives stand above the `---` of the document that they belong to.
    let mut in_directives = false;
    for line in text.split_inclusive('\n') {
        let bare = line.trim_start_matches(BOM);
        let is_marker = bare
            .strip_prefix("---")
            .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']));
        let is_directive = bare.starts_with("%YAML ") || bare.starts_with("%TAG ");
        let begins_joined_file = line.starts_with(BOM) && previous_line.trim_end() == "---";
        if begins_joined_file || (is_marker || is_directive) && !in_directives {
            starts.push(offset);
        }
        if is_marker || is_directive {
            in_directives = is_directive;
        }
        previous_line = line;
        offset += line.len();
    }
    starts
}
