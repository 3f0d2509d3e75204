//! Writing a value for its spot in YAML.

use super::spot::{Flow, YamlSpot, ends_plain};
use super::types::{ScalarReading, reading};
use crate::node::render::config::characters::{
    escaped, has_unprintable, is_unprintable, is_word, printable_json,
};
use crate::node::render::config::refusal::ConfigCause;
use crate::node::render::config::site::{HOLE, Site, ValueOrigin, Written};

pub fn write<'a>(site: &Site<'a>, spot: YamlSpot) -> Written<'a> {
    let text = site.text;
    match spot {
        YamlSpot::DoubleQuoted if loses_space_in_quotes(site) => {
            Ok(escaped(text).replace(' ', "\\x20").into())
        }
        YamlSpot::DoubleQuoted => Ok(escaped(text).into()),
        YamlSpot::SingleQuoted => in_single_quotes(site),
        YamlSpot::Comment if has_unprintable(site.first_line()) => Err(ConfigCause::LineBreak),
        YamlSpot::Comment => Ok(text.into()),
        YamlSpot::BlockScalar {
            indentation,
            is_first_line,
        } => in_block_scalar(site, indentation, is_first_line),
        YamlSpot::Start {
            is_among_entries: true,
            ..
        } if site.has_own_lines() => site.as_fragment(),
        YamlSpot::Start {
            flow,
            goes_on: false,
            ..
        } if ends_scalar(site.after, flow) => whole_node(site, flow),
        YamlSpot::Start { flow, .. } => part_of_plain(site, flow, true),
        // Earlier values on this line may all have been empty.
        YamlSpot::Plain(flow) => part_of_plain(site, flow, follows_indicator(site.before)),
        YamlSpot::Tight if text.is_empty() || is_word(text, "") => Ok(text.into()),
        YamlSpot::Tight => Err(ConfigCause::Unquoted),
    }
}

/// A line break in quotes swallows the white space around it.
fn loses_space_in_quotes(site: &Site) -> bool {
    site.starts_line() && site.text.starts_with([' ', '\t'])
        || site.ends_line() && site.text.ends_with([' ', '\t'])
}

fn in_single_quotes<'a>(site: &Site<'a>) -> Written<'a> {
    let text = site.text_for_single_quotes();
    if loses_space_in_quotes(site) || has_unprintable(&text) {
        return Err(ConfigCause::Special("in single quotes"));
    }
    Ok(text.replace('\'', "''").into())
}

fn in_block_scalar<'a>(site: &Site<'a>, indentation: usize, is_first_line: bool) -> Written<'a> {
    let is_indented = |line: &str| {
        line.trim_matches(' ').is_empty()
            || line.bytes().take_while(|&byte| byte == b' ').count() >= indentation
    };
    if site.before.is_empty() {
        // At the margin the value brings its own indentation. After the first line it may also be the next key.
        let fits = !is_first_line || site.text.lines().next().is_none_or(is_indented);
        return if fits {
            site.as_fragment()
        } else {
            Err(ConfigCause::InBlockScalar)
        };
    }
    let text = match site.origin {
        ValueOrigin::Json => printable_json(site.text),
        _ => site.first_line().into(),
    };
    let may_have_lines = matches!(site.origin, ValueOrigin::Lines | ValueOrigin::Json);
    let fits_as_further_line = |line: &str| may_have_lines && is_indented(line);
    let sets_indentation =
        is_first_line && site.starts_line() && text.starts_with([' ', '\t', '\n']);
    if sets_indentation
        || text.split('\n').any(has_unprintable)
        || !text.split('\n').skip(1).all(fits_as_further_line)
    {
        return Err(ConfigCause::InBlockScalar);
    }
    Ok(if site.origin == ValueOrigin::Json {
        text.into()
    } else {
        site.text.into()
    })
}

/// Whether nothing but white space is left of a plain scalar.
fn ends_scalar(after: &str, flow: Option<Flow>) -> bool {
    let rest = after.trim_start();
    ends_plain(rest, flow) || rest.starts_with('#') && rest != after
}

/// Whether a line so far is blank, `- ` or `key: `.
fn follows_indicator(before: &str) -> bool {
    let trimmed = before.trim_end();
    trimmed.is_empty() || trimmed.trim_start() == "-" || trimmed.ends_with(':') && trimmed != before
}

/// A value that is all of a key, an item or a key's value.
fn whole_node<'a>(site: &Site<'a>, flow: Option<Flow>) -> Written<'a> {
    if site.origin == ValueOrigin::Json {
        return Ok(printable_json(site.text).into());
    }
    // Alone on the line below its key, a value may be one scalar or the key's whole content.
    if flow.is_none() && site.has_own_lines() && could_be_entries(site.first_line()) {
        let is_one_comment =
            site.text.trim_start().starts_with('#') && !site.first_line().contains('\n');
        return match site.origin {
            ValueOrigin::Lines if !is_one_comment => site.as_fragment(),
            _ => Err(ConfigCause::Ambiguous),
        };
    }
    // So may indented lines after a dash.
    if site.origin == ValueOrigin::Lines && site.first_line().contains('\n') {
        return Err(ConfigCause::Ambiguous);
    }
    whole_scalar(site, flow)
}

fn could_be_entries(text: &str) -> bool {
    let text = text.trim();
    text.is_empty()
        || text.contains('\n')
        || text.contains(": ")
        || text.ends_with(':')
        || text.starts_with("- ")
        || text.starts_with(['#', '[', '{'])
}

fn whole_scalar<'a>(site: &Site<'a>, flow: Option<Flow>) -> Written<'a> {
    let whole = site.with_text(site.without_file_ending()?);
    let text = whole.text;
    let is_plain = may_begin_plain(&whole) && fits_plain(&whole, flow);
    match reading(text) {
        ScalarReading::Unchanged if is_plain => return Ok(site.text.into()),
        ScalarReading::Changed if is_plain => return Err(ConfigCause::Retyped),
        _ => {}
    }
    let is_enclosed = |(open, close)| {
        text.trim()
            .strip_prefix(open)
            .is_some_and(|rest| rest.ends_with(close))
    };
    let may_be_items = flow == Some(Flow::List) && (text.is_empty() || text.contains(','));
    let may_be_node = [('[', ']'), ('{', '}'), ('"', '"'), ('\'', '\'')]
        .into_iter()
        .any(is_enclosed);
    if may_be_items || may_be_node {
        return Err(ConfigCause::Ambiguous);
    }
    Ok(format!("\"{}\"", escaped(text)).into())
}

/// A value that shares a plain scalar with other text, and so cannot be quoted.
fn part_of_plain<'a>(site: &Site<'a>, flow: Option<Flow>, is_first: bool) -> Written<'a> {
    let part = site.with_text(site.without_file_ending()?);
    let fits = if part.text.is_empty() {
        !is_first || !site.after.starts_with(['#', '"', '\''])
    } else {
        fits_plain(&part, flow) && (!is_first || may_begin_plain(&part))
    };
    if !fits {
        return Err(ConfigCause::Unquoted);
    }
    if one_word_scalar(&part, flow).is_some_and(|word| reading(&word) == ScalarReading::Changed) {
        return Err(ConfigCause::Retyped);
    }
    Ok(site.text.into())
}

/// The whole scalar, if it is one word and this is its last value: `1.10` for the minor in `a: {{ major }}.{{ minor }}`.
fn one_word_scalar(site: &Site, flow: Option<Flow>) -> Option<String> {
    let parts_words = |c: char| c == ' ' || flow.is_some() && "[]{},".contains(c);
    let start = site.before.rsplit(parts_words).next()?;
    let lead = &site.before[..site.before.len() - start.len()];
    let is_at_start = !site.starts_line() && follows_indicator(lead)
        || flow.is_some() && lead.trim_end().ends_with(['[', ',']);
    let (end, rest) = site
        .after
        .split_at(site.after.find(parts_words).unwrap_or(site.after.len()));
    let is_whole = is_at_start && !end.contains(HOLE) && ends_scalar(rest, flow);
    if !is_whole {
        return None;
    }
    Some(format!("{start}{}{end}", site.text))
}

fn may_begin_plain(site: &Site) -> bool {
    let is_marker =
        site.before.is_empty() && (site.text.starts_with("---") || site.text.starts_with("..."));
    let mut characters = site.text.chars().chain(site.after.chars());
    match characters.next() {
        _ if is_marker || site.text.is_empty() => false,
        // These three characters are syntax only before white space or the like, which the next value may be.
        Some('-' | '?' | ':') => characters
            .next()
            .is_some_and(|next| !" \t\n\0,]}".contains(next)),
        first => first.is_some_and(|first| !" \t,[]{}#&*!|>'\"%@`".contains(first)),
    }
}

/// Whether a plain scalar would go on through all of the value, beside the characters next to it.
fn fits_plain(site: &Site, flow: Option<Flow>) -> bool {
    let text = site.text;
    // The next value may begin with anything, and a space is the most awkward.
    let next = match site.after.chars().next() {
        None | Some(HOLE) => ' ',
        Some(next) => next,
    };
    let with_next = format!("{text}{next}");
    let last = site.before.chars().next_back().unwrap_or(' ');
    let is_cut = text
        .char_indices()
        .any(|(at, _)| ends_plain(&with_next[at..], flow));
    let joins_previous =
        last == ':' && text.starts_with(' ') || last == ' ' && text.starts_with('#');
    let loses_space =
        text.ends_with(' ') && (site.after.starts_with(HOLE) || ends_scalar(site.after, flow));
    // In a flow collection, parsers disagree about `?` and about a `:` at the start.
    let is_doubtful = flow.is_some() && (text.contains('?') || text.starts_with(':'));
    !(is_cut || joins_previous || loses_space || is_doubtful || text.contains(is_unprintable))
}
