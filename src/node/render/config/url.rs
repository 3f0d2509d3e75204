//! The user and the password of a URL that the template spells out, as in `db://app:{{ env.PW }}@host`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::refusal::ConfigCause;
use super::site::{HOLE, Site, ValueOrigin, Written};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(PartialEq)]
enum Credential {
    User,
    Password,
}

/// Which part of `://user:password@` lies between two stretches of the skeleton, if any does.
fn credential_between(before: &str, after: &str) -> Option<Credential> {
    let (later, _) = after.split_once('@')?;
    let (_, earlier) = before.rsplit_once("://")?;
    let may_be_inside = |c: char| c.is_alphanumeric() || c == HOLE || "-._~%:+!$*=".contains(c);
    if !earlier.chars().chain(later.chars()).all(may_be_inside) {
        None
    } else if earlier.contains(':') {
        Some(Credential::Password)
    } else if later.contains(':') {
        Some(Credential::User)
    } else {
        None
    }
}

/// The value, percent-encoded if it is a user or a password. `before` is the skeleton's line so far.
pub fn encoded<'a>(site: &Site<'a>, before: &str) -> Written<'a> {
    let text = site.text;
    let Some(credential) = credential_between(before, site.after) else {
        return Ok(text.into());
    };
    if site.origin == ValueOrigin::UrlEncoded {
        // `urlencode` leaves a `/`.
        return Ok(text.replace('/', "%2F").into());
    }
    if text.contains(['\n', '\r']) {
        return Err(ConfigCause::LineBreak);
    }
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if text.split('%').skip(1).any(is_escape) {
        return Err(ConfigCause::EncodedAlready);
    }
    // `oci://{{ repository }}:{{ tag }}@{{ digest }}` has the same shape.
    if credential == Credential::User && text.contains('/') {
        return Err(ConfigCause::PathForUser);
    }
    Ok(utf8_percent_encode(text, RESERVED).into())
}
