//! A template's text made ready for minijinja: shell's `${#name}` is protected, comparisons are checked, and what
//! was written for other tools is refused.

use super::comparisons;
use crate::base::diagnostic::{Result, failure};

/// The tag that stands for the `{#` of shell's `${#name}`.
pub const SHELL_LENGTH: &str = "{{ '{#' | safe }}";

/// The text outside Jinja's tags and raw blocks, each stretch with its offset.
pub fn literal_stretches(text: &str) -> Vec<(usize, &str)> {
    let mut stretches = Vec::new();
    let (mut start, mut at) = (0, 0);
    while let Some(found) = text[at..].find('{') {
        let tag = &text[at + found..];
        at += found;
        let length = match tag.as_bytes().get(1) {
            Some(b'#') if is_shell_length(text, at) => None,
            Some(b'#') => Some(end_of(tag, "#}")),
            Some(b'{') => Some(end_of_code(tag, "}}")),
            Some(b'%') => Some(end_of_statement(tag)),
            _ => None,
        };
        if let Some(length) = length {
            stretches.push((start, &text[start..at]));
            start = at + length;
        }
        at += length.unwrap_or(1);
    }
    stretches.push((start, &text[start..]));
    stretches
}

/// Whether the `{#` at `at` is part of shell's `${#name}`.
fn is_shell_length(text: &str, at: usize) -> bool {
    text[..at].ends_with('$') && !text[at + 2..].starts_with(char::is_whitespace)
}

fn end_of(tag: &str, closer: &str) -> usize {
    tag.find(closer).map_or(tag.len(), |at| at + closer.len())
}

/// Like `end_of`, but passing over string literals.
fn end_of_code(tag: &str, closer: &str) -> usize {
    let (mut quote, mut escaped) = (None, false);
    for (at, c) in tag.char_indices().skip(2) {
        match (quote, c) {
            _ if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (None, '"' | '\'') => quote = Some(c),
            (None, _) if tag[at..].starts_with(closer) => return at + closer.len(),
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
    }
    tag.len()
}

fn is_statement(tag: &str, word: &str) -> bool {
    tag.trim_start_matches(['{', '%', '-', '+'])
        .trim_start()
        .starts_with(word)
}

fn end_of_statement(tag: &str) -> usize {
    if !is_statement(tag, "raw") {
        return end_of_code(tag, "%}");
    }
    let end = tag
        .match_indices("{%")
        .map(|(at, _)| at)
        .find(|&at| is_statement(&tag[at..], "endraw"));
    end.map_or(tag.len(), |at| at + end_of(&tag[at..], "%}"))
}

/// The source that minijinja gets, with the same lines as `text`.
pub fn prepare(origin: &str, text: &str) -> Result<String> {
    if text.starts_with("#jinja2:") {
        return Err(failure!(
            "{origin}:1: this header is Ansible's, and podinit would not apply its settings"
        )
        .advise(
            "delete it, and write {%- … -%} where a tag is to take the white space around it",
        ));
    }
    let mut prepared = String::with_capacity(text.len());
    let mut done = 0;
    for (start, stretch) in literal_stretches(text) {
        if let Some((at, tag)) = erb_tag(stretch) {
            let line = text[..start + at].matches('\n').count() + 1;
            return Err(
                failure!("{origin}:{line}: this is an ERB tag, and templates are Jinja")
                    .advise(erb_hint(tag)),
            );
        }
        let tag = &text[done..start];
        let is_whole_code = tag.starts_with("{{") && tag.ends_with("}}")
            || tag.starts_with("{%") && tag.ends_with("%}") && !is_statement(tag, "raw");
        if is_whole_code && tag.len() > 4 && tag.contains(['=', '<', '>']) {
            prepared += &comparisons::rewrite(tag);
        } else {
            prepared += tag;
        }
        prepared += &stretch.replace("${#", &format!("${SHELL_LENGTH}"));
        done = start + stretch.len();
    }
    Ok(prepared)
}

fn erb_tag(stretch: &str) -> Option<(usize, &str)> {
    let opens =
        |&(at, _): &(usize, &str)| stretch[at + 2..].starts_with(['=', '-', '#', ' ', '\t', '\n']);
    let (at, _) = stretch.match_indices("<%").find(opens)?;
    Some((at, stretch[at + 2..].split_once("%>")?.0))
}

fn erb_hint(tag: &str) -> String {
    let equivalent = match tag {
        _ if tag.contains("ENV") => "{{ env.NAME }} for <%= ENV['NAME'] %>",
        _ if tag.contains("File.read") => "{{ file(\"/path\") }} for <%= File.read(\"/path\") %>",
        _ if tag.contains("ip ") || tag.contains("ifconfig") || tag.contains("Socket") => {
            "{{ ip }} with --nic NAME, or {{ find_ip(nic=\"NAME\") }}, for an address"
        }
        _ if tag.starts_with('=') => "{{ ip }} or any other {{ value }} for <%= value %>",
        _ if tag.starts_with('#') => "{# comment #} for <%# comment %>",
        _ => "{% if … %}, {% for … %} or {% set … %} for <% code %>",
    };
    format!("{equivalent}; to keep the tag as text, put it in {{% raw %}}…{{% endraw %}}")
}
