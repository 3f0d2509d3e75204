//! Cutting the input into documents, as kubectl does: at `---`, or between JSON objects.

use std::ops::Range;

use serde::de::IgnoredAny;

/// YAML lets any document begin with a byte order mark, as one does where files were joined.
pub const BOM: char = '\u{feff}';

/// Each document's bytes, with its leading `---`, and the line it starts on.
pub fn documents(text: &str) -> Vec<(Range<usize>, usize)> {
    let mut starts = json_starts(text).unwrap_or_else(|| yaml_starts(text));
    starts.push(text.len());
    starts.dedup();
    let mut line = 1;
    let document = |(&start, &end): (&usize, &usize)| {
        let first_line = line;
        line += text.as_bytes()[start..end].iter().filter(|&&byte| byte == b'\n').count();
        let content = text[start..end].trim_start_matches(BOM);
        (end - content.len()..end, first_line)
    };
    starts.iter().zip(starts.iter().skip(1)).map(document).collect()
}

pub fn is_json(text: &str) -> bool {
    json_starts(text).is_some()
}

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
    let mut after_directive = false;
    for line in text.split_inclusive('\n') {
        let bare = line.trim_start_matches(BOM);
        let marker =
            bare.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']));
        let directive = bare.starts_with("%YAML ") || bare.starts_with("%TAG ");
        // A BOM below a `---` is where a file was joined on.
        let joined = line.starts_with(BOM)
            && starts.last().is_some_and(|&start| offset - start <= 5 && text[start..offset].trim() == "---");
        if (marker || directive) && !after_directive || joined {
            starts.push(offset);
        }
        after_directive = directive || after_directive && !marker;
        offset += line.len();
    }
    starts
}
