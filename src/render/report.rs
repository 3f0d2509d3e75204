//! The one line in which `render` says what it did. `status` reads it back from a pod's status.
//!
//! It is `ADDRESS on NIC; wrote FILES`, and then a `; NOTE` for look-ups in templates.

use super::Rendered;
use crate::net::{Nic, Selector};
use crate::wording::listing;

pub fn line(rendered: &Rendered, written: Vec<String>) -> String {
    let address = match &rendered.nic {
        Some(nic) => nic.to_string(),
        None => "no address selected".to_owned(),
    };
    let mut parts = vec![address, format!("wrote {}", listing(written))];
    parts.extend_from_slice(&rendered.notes);
    parts.join("; ")
}

pub fn found_note(nic: &Nic) -> String {
    format!("found {nic}")
}

pub fn fallback_note(selector: &Selector) -> String {
    format!("fallback taken, as nothing fits {selector}")
}
