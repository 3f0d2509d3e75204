//! `ip --watch --report`: a container whose termination message is the node's latest answer.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::base::diagnostic::{ExitStatus, Result, failure};
use crate::base::input::{MIB, read_bytes};
use crate::node::net::{HOLD, LookUp, Nic, Selector, Watcher};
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

    let look_ups = [LookUp::one(selector, reported.clone())];
    let mut watcher = Watcher::new(&look_ups, HOLD, say)?;
    // To run on after a change that came while it was down would vouch for the old address.
    let (change, age) = match watcher.early_change() {
        Some(change) => (Some(change), Duration::ZERO),
        None => (watcher.next_change(None)?, HOLD),
    };
    if let Some(change) = change
        && let Some(new) = change.new.first()
    {
        let until = change.lost_at.filter(|_| !age.is_zero());
        let line = change_line(new, SystemTime::now() - age, &reported, until);
        ReportFiles::open(paths)?.write(&line)?;
        say(&format!(
            "{change}; ending, so that the pod's status shows that"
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
