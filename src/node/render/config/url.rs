//! A user's name or password in a URL: between `://` and `@`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Cause, Site, Written};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const RESERVED_BUT_PERCENT: &AsciiSet = &RESERVED.remove(b'%');

/// The value, percent-encoded if it stands there and would end that part.
pub fn encoded<'a>(site: &Site<'a>) -> Written<'a> {
    let text = site.text;
    let ends_part = |c: char| c.is_whitespace() || "/?#@\"<>".contains(c);
    let earlier = site.before.rsplit_once("://").map(|(_, earlier)| earlier);
    let later = site.after.split_once('@').map(|(later, _)| later);
    let Some((earlier, later)) = earlier
        .zip(later)
        .filter(|(a, b)| !a.contains(ends_part) && !b.contains(ends_part))
    else {
        return Ok(text.into());
    };
    if text.contains(['\n', '\r']) {
        return Err(Cause::LineBreak);
    }
    // The first colon parts the name from the password, unless the template has one for that.
    let is_name = !earlier.contains(':') && later.contains(':');
    let fits = |also: &str| {
        let is_escape = |rest: &str| {
            rest.get(..2)
                .is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
        };
        text.split('%').skip(1).all(is_escape)
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-._~%".contains(c) || also.contains(c))
    };
    if fits(if is_name {
        "!$&'()*+,;="
    } else {
        "!$&'()*+,;=:"
    }) {
        return Ok(text.into());
    }
    // `urlencode` leaves a `/`, and its work must not be done twice.
    let encoded = utf8_percent_encode(
        text,
        if fits("/") {
            RESERVED_BUT_PERCENT
        } else {
            RESERVED
        },
    )
    .to_string();
    let is_both = earlier.is_empty() && later.is_empty();
    Ok(if is_both {
        encoded.replacen("%3A", ":", 1)
    } else {
        encoded
    }
    .into())
}
