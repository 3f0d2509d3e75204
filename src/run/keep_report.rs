//! `ip --watch --report`: a container whose termination message is the node's latest answer.

use std::path::PathBuf;

use crate::diagnostic::{ExitStatus, Result, failure};
use crate::input::{MIB, read_bytes};
use crate::net::{HOLD, Nic, Selector, Watcher};
use crate::render::report::{Report, ReportFiles, watch_line};

/// Runs for as long as the report is true.
pub fn keep_report(selector: &Selector, paths: &[PathBuf], say: fn(&str)) -> Result<ExitStatus> {
    let Some(reported) = paths.iter().find_map(reported_in) else {
        return Err(failure!("no --report file holds an address")
            .advise("write one first, with `podinit render --report`"));
    };
    // However this container ends, even by a kill, the report is not lost.
    ReportFiles::open(paths)?.write(&watch_line(&reported, None))?;
    say(&reported.to_string());

    let mut watcher = Watcher::new(selector, reported.clone(), HOLD, say)?;
    // To run on after a change that came while it was down would vouch for the old address.
    let changed = match watcher.successor() {
        None => watcher.next_change(None)?,
        at_once => at_once,
    };
    if let Some(new) = changed {
        ReportFiles::open(paths)?.write(&watch_line(&new, Some(&reported)))?;
        say(&format!(
            "the address changed from {} to {new}; ending, so that the pod's status shows that",
            reported.ip()
        ));
    }
    Ok(ExitStatus::AddressChanged)
}

fn reported_in(path: &PathBuf) -> Option<Nic> {
    // To read a terminal or a pipe would block.
    let bytes = read_bytes(path.is_file().then_some(path)?, MIB).ok()?;
    let (address, name) = Report::parse(str::from_utf8(&bytes).ok()?)?
        .found
        .into_iter()
        .next()?;
    Some(Nic {
        name,
        net: address.into(),
        mac: None,
        mtu: None,
    })
}
