//! `ip --watch --report`: a container whose termination message is the node's latest answer.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::base::diagnostic::{ExitStatus, Result, failure};
use crate::base::input::{MIB, read_bytes};
use crate::node::net::{HOLD, Nic, Selector, Watcher};
use crate::node::render::report::{Report, ReportFiles, change_line};

/// Runs for as long as the report is true.
pub fn keep_report(selector: &Selector, paths: &[PathBuf], say: fn(&str)) -> Result<ExitStatus> {
    let Some((line, reported)) = paths.iter().find_map(reported_in) else {
        return Err(failure!("no --report file holds an address")
            .advise("write one first, with `podinit render --report`"));
    };
    // However this container ends, even by a kill, the report is not lost.
    ReportFiles::open(paths)?.write(&line)?;
    say(&reported.to_string());

    let mut watcher = Watcher::new(selector, reported.clone(), HOLD, say)?;
    // To run on after a change that came while it was down would vouch for the old address.
    let at_once = watcher.successor();
    let was_seen = at_once.is_none();
    if let Some(new) = if was_seen {
        watcher.next_change(None)?
    } else {
        at_once
    } {
        let since = SystemTime::now() - if was_seen { HOLD } else { Duration::ZERO };
        let until = watcher.lost_at.filter(|_| was_seen);
        ReportFiles::open(paths)?.write(&change_line(&new, since, &reported, until))?;
        say(&format!(
            "the address changed from {} to {new}; ending, so that the pod's status shows that",
            reported.ip()
        ));
    }
    Ok(ExitStatus::AddressChanged)
}

/// A report's line, and its address.
fn reported_in(path: &PathBuf) -> Option<(String, Nic)> {
    // To read a terminal or a pipe would block.
    let text = String::from_utf8(read_bytes(path.is_file().then_some(path)?, MIB).ok()?).ok()?;
    let (address, name) = Report::parse(&text)?.found.into_iter().next()?;
    let line = text.trim().trim_start_matches("podinit: ");
    Some((
        line.into(),
        Nic {
            name,
            net: address.into(),
            mac: None,
            mtu: None,
            vrf: None,
        },
    ))
}
