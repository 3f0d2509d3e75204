//! The one line in which `render` says what it did. `status` reads it back from a pod's status.
//!
//! It is `ADDRESS on NIC; wrote FILES`, and then a `; NOTE` for look-ups in templates.

use std::net::IpAddr;

use super::Rendered;
use crate::net::{Nic, Selector};
use crate::wording::listing;

const FALLBACK: &str = "fallback taken";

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
    format!("{FALLBACK}, as nothing fits {selector}")
}

/// What can be read back from a report's line.
#[derive(Default)]
pub struct Report {
    /// Each address with its NIC: the selected one first, then those that templates found.
    pub found: Vec<(IpAddr, String)>,
    pub took_fallback: bool,
}

impl Report {
    pub fn parse(message: &str) -> Option<Self> {
        let line = message
            .trim()
            .strip_prefix("podinit: ")
            .filter(|line| line.contains("; wrote "))?;
        let mut report = Self::default();
        for part in line.split("; ") {
            report.took_fallback |= part.starts_with(FALLBACK);
            if let Some((address, nic)) = part.trim_start_matches("found ").split_once(" on ")
                && let Ok(address) = address.parse()
            {
                report.found.push((address, nic.to_owned()));
            }
        }
        Some(report)
    }
}
