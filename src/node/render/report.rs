//! The one line in which `render` says what it did. `status` reads it back from a pod's status.
//!
//! The line is `ADDRESS on NIC; wrote FILES`, and then a `; NOTE` for look-ups in templates, and for an address in a VRF.

use std::fs::File;
use std::io::Write;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::SystemTime;

use ipnet::IpNet;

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

/// What stands in place of the address in the report of a survey whose node has lost it, before the reason.
const LOSS: &str = "no address now, as ";

/// The files are written in place rather than renamed, because the termination log is a mount point.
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
    /// Why the selector gives no address now. Only `ip --watch --report` writes this field and those below.
    pub loss: Option<String>,
    /// A time since which the selector has given no other address, if it gave one before.
    pub since: Option<SystemTime>,
    /// After a loss, the address that was lost, and the VIPs that stood beside it.
    pub lost: Option<IpAddr>,
    pub vips: Vec<IpNet>,
}

/// Reads `10.91.0.11 on ens33`, with or without `found ` before it.
pub fn parse_address(text: &str) -> Option<(IpAddr, String)> {
    let (address, nic) = text.trim_start_matches("found ").split_once(" on ")?;
    Some((address.parse().ok()?, nic.into()))
}

impl Report {
    /// Reads a message such as `podinit: 10.91.0.21 on ens33; wrote report; since 2026-01-01T10:00:00Z`.
    pub fn parse(message: &str) -> Option<Self> {
        let line = message
            .trim()
            .strip_prefix("podinit: ")
            .filter(|line| line.contains("; wrote "))?;
        let mut report = Self::default();
        for part in line.split("; ") {
            report.took_fallback |= part.starts_with(FALLBACK);
            if let Some(reason) = part.strip_prefix(LOSS) {
                report.loss = Some(reason.into());
            } else if let Some(time) = part.strip_prefix("since ") {
                report.since = humantime::parse_rfc3339(time).ok();
            } else if let Some(address) = part.strip_prefix("lost ") {
                report.lost = address.parse().ok();
            } else if let Some(network) = part.strip_prefix("vip ") {
                report.vips.extend(network.parse::<IpNet>());
            } else {
                report.found.extend(parse_address(part));
            }
        }
        Some(report)
    }

    /// The line with which `ip --watch` reports a change.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub fn change_line(&self) -> String {
        let mut parts: Vec<String> = self
            .found
            .iter()
            .map(|(ip, nic)| format!("{ip} on {nic}"))
            .collect();
        parts.extend(
            self.loss
                .iter()
                .map(|reason| format!("{LOSS}{}", reason.replace("; ", ", "))),
        );
        parts.push("wrote report".into());
        parts.extend(
            self.since
                .map(|time| format!("since {}", humantime::format_rfc3339_seconds(time))),
        );
        parts.extend(self.lost.map(|address| format!("lost {address}")));
        parts.extend(self.vips.iter().map(|vip| format!("vip {vip}")));
        parts.join("; ")
    }
}
