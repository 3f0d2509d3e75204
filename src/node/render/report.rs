//! The one line in which `render` says what it did. `status` reads it back from a pod's status.
//!
//! It is `ADDRESS on NIC; wrote FILES`, and then a `; NOTE` for look-ups in templates, and for an address in a VRF.

use std::fs::File;
use std::io::Write;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::SystemTime;

use super::Rendered;
use super::write::cannot_write;
use crate::base::diagnostic::Result;
use crate::base::wording::listing;
use crate::node::net::{Nic, Selector};

pub const FALLBACK: &str = "fallback taken";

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

/// The line with which `ip --watch` reports a change.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub fn change_line(
    now: &Nic,
    since: SystemTime,
    before: &Nic,
    until: Option<SystemTime>,
) -> String {
    let time = humantime::format_rfc3339_seconds;
    let mut parts = vec![format!(
        "{now}; wrote report; since {}; was {before}",
        time(since)
    )];
    parts.extend(until.map(|until| format!("until {}", time(until))));
    parts.extend(now.vrf_note());
    parts.join("; ")
}

/// They are written in place rather than renamed, because the termination log is a mount point.
pub struct ReportFiles<'a>(Vec<(File, &'a PathBuf)>);

impl<'a> ReportFiles<'a> {
    pub fn open(paths: &'a [PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            let file = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(path);
            files.push((file.map_err(|error| cannot_write(path, &error))?, path));
        }
        Ok(Self(files))
    }

    pub fn write(self, line: &str) -> Result<()> {
        for (mut file, path) in self.0 {
            // A pipe or terminal has no length to set.
            let _ = file.set_len(0);
            let written = file.write_all(format!("podinit: {line}\n").as_bytes());
            written.map_err(|error| cannot_write(path, &error))?;
        }
        Ok(())
    }
}

/// What can be read back from a report's line.
#[derive(Default)]
pub struct Report {
    /// Each address with its NIC: the selected one first, then those that templates found.
    pub found: Vec<(IpAddr, String)>,
    pub took_fallback: bool,
    /// After a change that `ip --watch` has seen: a time by which it had come, the answer before it,
    /// and when that was lost. The node may have had no address in between.
    pub since: Option<SystemTime>,
    pub was: Option<(IpAddr, String)>,
    pub until: Option<SystemTime>,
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
            if let Some(time) = part.strip_prefix("since ") {
                report.since = humantime::parse_rfc3339(time).ok();
            } else if let Some(time) = part.strip_prefix("until ") {
                report.until = humantime::parse_rfc3339(time).ok();
            }
            let Some((address, nic)) = part.split_once(" on ") else {
                continue;
            };
            if let Some(address) = address.strip_prefix("was ") {
                report.was = address
                    .parse()
                    .ok()
                    .map(|address| (address, nic.to_owned()));
            } else if let Ok(address) = address.trim_start_matches("found ").parse() {
                report.found.push((address, nic.to_owned()));
            }
        }
        Some(report)
    }
}
