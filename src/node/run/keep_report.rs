//! `ip --watch --report`: a container whose termination message is the node's latest answer.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::base::diagnostic::{ExitStatus, Result, failure};
use crate::base::input::{MIB, read_bytes};
use crate::node::net::{AddressChange, HOLD, LookUp, Nic, Selector, Want, Watcher};
use crate::node::render::report::{Report, ReportFiles};

/// Runs for as long as the report is true.
pub fn keep_report(selector: &Selector, paths: &[PathBuf], say: fn(&str)) -> Result<ExitStatus> {
    let Some((line, report)) = paths.iter().find_map(|path| report_in(path)) else {
        return Err(failure!("no --report file holds an address")
            .advise("write one first, with `podinit render --report`"));
    };
    // However this container ends, even by a kill, the report is not lost.
    ReportFiles::open(paths)?.write(&line)?;
    // kubelet may clear the last run away, with its message. `status --live` then finds the report in this log.
    say(&line);

    let reported = report.found.first().map(|(address, name)| Nic {
        name: name.clone(),
        net: (*address).into(),
        mac: None,
        mtu: None,
        vrf: None,
    });
    let look_up = LookUp {
        selector: selector.clone(),
        want: Want::One,
        nics: reported.into_iter().collect(),
    };
    let mut watcher = Watcher::for_survey(&look_up, &report.vips, say)?;
    // To run on after a change that came while it was down would vouch for the old address.
    let (change, age) = match watcher.early_change() {
        Some(change) => (Some(change), Duration::ZERO),
        None => (watcher.next_change(None)?, HOLD),
    };
    if let Some(change) = change {
        let next = next_report(&report, &change, SystemTime::now() - age);
        ReportFiles::open(paths)?.write(&next.change_line())?;
        say(&format!(
            "{change}; ending, so that the pod's status shows that"
        ));
    }
    Ok(ExitStatus::AddressChanged)
}

fn next_report(last: &Report, change: &AddressChange, changed_at: SystemTime) -> Report {
    let Some(new) = change.new.first() else {
        return Report {
            loss: Some(change.reason_for_none.clone()),
            since: last.since,
            lost: change.old.first().map(Nic::ip),
            vips: change.vips.clone(),
            ..Report::default()
        };
    };
    // While the address was gone, a container may have taken a VIP that was alone on the NIC.
    let is_same_again = last.lost == Some(new.ip()) && last.vips.is_empty();
    Report {
        found: vec![(new.ip(), new.name.clone())],
        since: if is_same_again {
            last.since
        } else {
            Some(changed_at)
        },
        ..Report::default()
    }
}

/// A report's line, and what it says.
fn report_in(path: &Path) -> Option<(String, Report)> {
    // To read a terminal or a pipe would block.
    if !path.is_file() {
        return None;
    }
    let text = String::from_utf8(read_bytes(path, MIB).ok()?).ok()?;
    let report = Report::parse(&text).filter(|one| !one.found.is_empty() || one.loss.is_some())?;
    Some((text.trim().trim_start_matches("podinit: ").into(), report))
}
