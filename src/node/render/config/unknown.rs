//! A format that podinit does not know. Nothing can be escaped there, so only what is harmless in any dialect passes.

use super::refusal::Cause;
use super::site::{HOLE, Origin, Site, Written};

#[derive(Clone, Copy, PartialEq)]
pub enum Spot {
    /// Also after a quote that its line does not close, which may be an apostrophe.
    Bare,
    Between(char),
}

/// With `V` for a hole, `a "V" it's V` gives a spot between double quotes and a bare one.
pub fn spots(skeleton: &str) -> Vec<Spot> {
    let mut spots = Vec::new();
    // The quote that is open, and the number of spots before it.
    let mut open = None;
    let mut is_escaped = false;
    for c in skeleton.chars() {
        match (c, open) {
            (HOLE, _) => spots.push(Spot::Bare),
            ('\n', _) => open = None,
            _ if is_escaped => {}
            ('"' | '\'', None) => open = Some((c, spots.len())),
            (_, Some((quote, earlier))) if c == quote => {
                spots[earlier..].fill(Spot::Between(quote));
                open = None;
            }
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    spots
}

pub fn write<'a>(site: &Site<'a>, spot: Spot) -> Written<'a> {
    if site.has_own_lines() {
        return site.as_fragment();
    }
    if spot == Spot::Bare && matches!(site.origin, Origin::Json | Origin::Quoted) {
        return Ok(site.text.into());
    }
    if site.origin != Origin::Lines {
        site.on_one_line()?;
    }
    let text = site.first_line();
    let is_special = match spot {
        Spot::Between('\'') => text.contains(['\'', '\\']),
        // `%{` begins a directive in HCL.
        Spot::Between(_) => text.contains(['"', '\\', '$', '`']) || text.contains("%{"),
        Spot::Bare => text.contains(['"', '\'', '\\', '`', '$', '#', ';']) || text.trim() != text,
    };
    if is_special || text.contains('\0') {
        let is_in_quotes = spot != Spot::Bare;
        return Err(Cause::UnknownFormat { is_in_quotes });
    }
    Ok(site.text.into())
}
