//! A template's text made ready for minijinja: shell's `${#name}` is protected, comparisons are checked, and what
//! was written for other tools is refused.

use super::rewrite::TagRewrite;
use super::source::{SHELL_LENGTH, Source, SourcePart};
use super::{comparisons, literals};
use crate::base::diagnostic::{Result, failure};

/// The tag that stands for the `{#` of shell's `${#name}`.
pub const SHELL_LENGTH_TAG: &str = "{{ '{#' | safe }}";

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
    let source = Source::new(text);
    let mut prepared = String::with_capacity(text.len());
    let mut done = 0;
    for part in source.parts() {
        match part {
            SourcePart::Tag(tag) if tag.is_closed => {
                prepared += &text[done..tag.range.start];
                let mut rewrite = TagRewrite::new(&tag);
                literals::wrap(&mut rewrite);
                comparisons::wrap(&mut rewrite);
                rewrite.write(text, &mut prepared);
                done = tag.range.end;
            }
            SourcePart::Tag(_) => {}
            SourcePart::Text(range) => {
                let stretch = &text[range.clone()];
                let erb = erb_tag(stretch);
                let needs_care = erb.is_some() || stretch.contains(SHELL_LENGTH);
                if !needs_care || source.is_raw(&range) {
                    continue;
                }
                if let Some((at, tag)) = erb {
                    let line = text[..range.start + at].matches('\n').count() + 1;
                    let error =
                        failure!("{origin}:{line}: this is an ERB tag, and templates are Jinja");
                    return Err(error.advise(erb_hint(tag)));
                }
                prepared += &text[done..range.start];
                prepared += &stretch.replace(SHELL_LENGTH, &format!("${SHELL_LENGTH_TAG}"));
                done = range.end;
            }
        }
    }
    Ok(prepared + &text[done..])
}

/// The offset and the code of the first ERB tag, such as `<%= ENV['A'] %>`.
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
