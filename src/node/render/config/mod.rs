//! Putting values into a config file so that they stay text.
//!
//! Nothing here parses a file. A format's lexer reads the skeleton, which is the author's text with a hole for each
//! value, only to learn what kind of spot each value stands in. The value is then written for that spot, or refused.

mod characters;
mod format;
mod json_toml;
mod properties;
mod refusal;
mod site;
mod toml_literal;
mod unknown;
mod url;
mod xml;
mod yaml;

pub use format::{Format, without_template_suffix};
pub use refusal::ConfigCause;
use site::{HOLE, Site};
pub use site::{Span, ValueOrigin};

use super::refusal::Refusal;

/// How much of a line a value's surroundings take in on each side. Looking no further keeps the work linear.
const SIGHT: usize = 512;

#[derive(Clone, Copy)]
enum ConfigSpot {
    JsonOrToml(json_toml::JsonOrTomlSpot),
    Yaml(yaml::YamlSpot),
    Xml(xml::XmlSpot),
    Properties(properties::PropertiesSpot),
    Unknown(unknown::UnknownSpot),
    Variable,
}

/// A file as its format's lexer sees it.
struct Skeleton {
    text: String,
    /// The number of each hole's value.
    numbers: Vec<usize>,
    /// The spot of each hole.
    spots: Vec<ConfigSpot>,
}

impl Skeleton {
    /// Makes a hole for each of the values that have these numbers.
    fn new(format: Format, plain: &str, spans: &[Span], numbers: Vec<usize>) -> Self {
        let (mut text, mut done) = (String::new(), 0);
        for range in numbers.iter().map(|&number| &spans[number].range) {
            text += &plain[done..range.start].replace(HOLE, "?");
            text.push(HOLE);
            done = range.end;
        }
        text += &plain[done..].replace(HOLE, "?");
        let spots = match format {
            Format::Json | Format::Toml => {
                wrap(json_toml::spots(&text, format), ConfigSpot::JsonOrToml)
            }
            Format::Yaml => wrap(yaml::spots(&text), ConfigSpot::Yaml),
            Format::Xml => wrap(xml::spots(&text), ConfigSpot::Xml),
            Format::Properties => wrap(properties::spots(&text), ConfigSpot::Properties),
            Format::Html | Format::Unknown => wrap(unknown::spots(&text), ConfigSpot::Unknown),
            Format::Variable => vec![ConfigSpot::Variable; numbers.len()],
        };
        debug_assert_eq!(spots.len(), numbers.len());
        Self {
            text,
            numbers,
            spots,
        }
    }

    /// The numbers of the values, with its items in place of each joined value whose joiner is syntax where it stands.
    fn numbers_with_items(&self, spans: &[Span]) -> Vec<usize> {
        let mut numbers = Vec::new();
        for (&number, spot) in self.numbers.iter().zip(&self.spots) {
            let has_items = match spans[number].origin {
                ValueOrigin::Items => spot.is_in_list(),
                ValueOrigin::Entries => !spot.takes_any_text(),
                _ => false,
            };
            if has_items {
                numbers.extend((number + 1..spans.len()).take_while(|&item| spans[item].is_item));
            } else {
                numbers.push(number);
            }
        }
        numbers
    }
}

fn wrap<Spot>(spots: Vec<Spot>, variant: fn(Spot) -> ConfigSpot) -> Vec<ConfigSpot> {
    spots.into_iter().map(variant).collect()
}

impl ConfigSpot {
    fn is_in_list(self) -> bool {
        match self {
            Self::JsonOrToml(spot) => spot.is_in_list(),
            Self::Yaml(spot) => spot.is_in_flow(),
            _ => false,
        }
    }

    /// Whether a line break there is part of one string.
    fn takes_any_text(self) -> bool {
        match self {
            Self::JsonOrToml(spot) => spot.is_in_quotes(),
            Self::Yaml(spot) => spot.is_in_quotes(),
            Self::Xml(spot) => spot.is_in_attribute(),
            Self::Properties(spot) => spot == properties::PropertiesSpot::Value,
            Self::Unknown(_) | Self::Variable => false,
        }
    }

    fn write(self, site: &Site) -> Result<String, ConfigCause> {
        let written = match self {
            Self::JsonOrToml(spot) => json_toml::write(site, spot),
            Self::Yaml(spot) => yaml::write(site, spot),
            Self::Xml(spot) => xml::write(site, spot),
            Self::Properties(spot) => properties::write(site, spot),
            Self::Unknown(spot) => unknown::write(site, spot),
            Self::Variable => Ok(site.text.into()),
        }?;
        if site.origin == ValueOrigin::EscapedByHand && written != site.text {
            return Err(ConfigCause::EscapedTwice);
        }
        Ok(written.into_owned())
    }
}

/// The file `plain`, with each of its values written for the spot that it stands in.
pub fn assemble(
    format: Format,
    plain: &str,
    spans: &[Span],
    is_file: &dyn Fn(&str) -> bool,
) -> Result<String, Refusal<ConfigCause>> {
    let whole_values = (0..spans.len()).filter(|&number| !spans[number].is_item);
    let mut skeleton = Skeleton::new(format, plain, spans, whole_values.collect());
    if spans
        .iter()
        .any(|span| matches!(span.origin, ValueOrigin::Items | ValueOrigin::Entries))
    {
        skeleton = Skeleton::new(format, plain, spans, skeleton.numbers_with_items(spans));
    }

    let (mut output, mut done) = (String::with_capacity(plain.len()), 0);
    let offsets = skeleton.text.match_indices(HOLE).map(|(at, _)| at);
    for ((&number, spot), at) in skeleton.numbers.iter().zip(&skeleton.spots).zip(offsets) {
        let span = &spans[number];
        output += &plain[done..span.range.start];
        done = span.range.end;
        let site = Site {
            text: &plain[span.range.clone()],
            origin: span.origin,
            before: end_of_line(&output),
            after: start_of_line(&skeleton.text[at + 1..]),
            is_file,
        };
        let written = url::encoded(&site, end_of_line(&skeleton.text[..at]))
            .and_then(|text| spot.write(&site.with_text(&text)));
        output += &written.map_err(|cause| Refusal {
            value: number,
            cause,
        })?;
    }
    Ok(output + &plain[done..])
}

fn end_of_line(text: &str) -> &str {
    let last = text
        .char_indices()
        .rev()
        .take(SIGHT)
        .take_while(|&(_, c)| c != '\n');
    last.last().map_or("", |(at, _)| &text[at..])
}

fn start_of_line(text: &str) -> &str {
    let first = text
        .char_indices()
        .take(SIGHT)
        .take_while(|&(_, c)| c != '\n');
    first
        .last()
        .map_or("", |(at, c)| &text[..at + c.len_utf8()])
}
