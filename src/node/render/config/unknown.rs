//! A format that podinit does not know. Nothing can be escaped there, so only what is harmless in any dialect passes.

use super::refusal::ConfigCause;
use super::site::{HOLE, Site, ValueOrigin, Written};

#[derive(Clone, Copy, PartialEq)]
pub enum UnknownSpot {
    /// Also after a quote that its line does not close, which may be an apostrophe.
    Bare,
    Between(char),
}

/// With `V` for a hole, `a "V" it's V` gives a spot between double quotes and a bare one.
pub fn spots(skeleton: &str) -> Vec<UnknownSpot> {
    let mut spots = Vec::new();
    // The quote that is open, and the number of spots before it.
    let mut open = None;
    let mut is_escaped = false;
    for c in skeleton.chars() {
        match (c, open) {
            (HOLE, _) => spots.push(UnknownSpot::Bare),
            ('\n', _) => open = None,
            _ if is_escaped => {}
            ('"' | '\'', None) => open = Some((c, spots.len())),
            (_, Some((quote, earlier))) if c == quote => {
                spots[earlier..].fill(UnknownSpot::Between(quote));
                open = None;
            }
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    spots
}

pub fn write<'a>(site: &Site<'a>, spot: UnknownSpot) -> Written<'a> {
    if site.has_own_lines() {
        return site.as_fragment();
    }
    if spot == UnknownSpot::Bare && matches!(site.origin, ValueOrigin::Json | ValueOrigin::Quoted) {
        return Ok(site.text.into());
    }
    if site.origin != ValueOrigin::Lines {
        site.on_one_line()?;
    }
    let text = site.first_line();
    let is_special = match spot {
        UnknownSpot::Between('\'') => text.contains(['\'', '\\']),
        // `%{` begins a directive in HCL.
        UnknownSpot::Between(_) => text.contains(['"', '\\', '$', '`']) || text.contains("%{"),
        UnknownSpot::Bare => {
            text.contains(['"', '\'', '\\', '`', '$', '#', ';']) || text.trim() != text
        }
    };
    if is_special || text.contains('\0') {
        let is_in_quotes = spot != UnknownSpot::Bare;
        return Err(ConfigCause::UnknownFormat { is_in_quotes });
    }
    Ok(site.text.into())
}
