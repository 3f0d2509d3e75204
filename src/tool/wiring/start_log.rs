//! What `podinit exec` or a survey has said at the start of a container's log.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use crate::base::wording::{clip, without_controls};
use crate::node::render::report::{FALLBACK, Report, parse_address};
use crate::tool::k8s::timestamp;

/// podinit speaks within this time of the end of its wait, even on a starved node.
const SLOWEST_START: Duration = Duration::from_secs(60);

/// One run of a container whose log is wanted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct LogRequest {
    pub namespace: String,
    pub pod: String,
    pub container: String,
    /// No line of podinit's own comes later than this.
    pub deadline: Option<SystemTime>,
}

pub enum StartLog {
    /// The program was started, with the first address that podinit names.
    Started(Option<(IpAddr, String)>),
    /// Holds podinit's `waiting up to …`.
    Waiting(String),
    /// The log could not be read, or its start has been rotated away.
    Gone,
}

/// Gives the start of each log, in the order of the requests. One that cannot be read is empty.
pub type ReadLogs<'k> = dyn Fn(&[LogRequest]) -> Vec<String> + 'k;

pub type StartLogs = BTreeMap<LogRequest, StartLog>;

impl LogRequest {
    /// `wait` is the container's `--wait`.
    pub fn deadline(started: SystemTime, wait: Duration) -> Option<SystemTime> {
        started.checked_add(wait.saturating_add(SLOWEST_START))
    }

    /// Reads the output of `kubectl logs --timestamps`:
    ///
    /// ```text
    /// 2026-01-01T10:00:00.1Z podinit: waiting up to 1m for --nic ens33 (no link matches)
    /// 2026-01-01T10:00:07.2Z podinit: 10.91.0.11 on ens33
    /// ```
    ///
    /// The runtime may put a line of the program's stdout before podinit's. A program may also print anything, so a
    /// line after its first counts only if its time is that of the start.
    pub fn parse(&self, log: &str) -> StartLog {
        let mut result = StartLog::Gone;
        let mut has_program_spoken = false;
        for line in log
            .split_inclusive('\n')
            .filter_map(|line| line.strip_suffix('\n'))
        {
            let (time, text) = split_time(line.trim_end());
            let is_from_start = match time {
                Some(time) => self.deadline.is_none_or(|deadline| time <= deadline),
                None => !has_program_spoken,
            };
            if !is_from_start {
                break;
            }
            let Some(said) = text.strip_prefix("podinit: ") else {
                has_program_spoken = true;
                continue;
            };
            if let Some(address) = parse_address(said) {
                return StartLog::Started(Some(address));
            } else if said.starts_with(FALLBACK) {
                result = StartLog::Started(None);
            } else if said.starts_with("waiting up to ") {
                result = StartLog::Waiting(clip(&without_controls(said), 300));
            }
        }
        match result {
            StartLog::Waiting(_) if has_program_spoken => StartLog::Gone,
            other => other,
        }
    }
}

/// The report with which a survey's run has begun, from a log such as
/// `2026-01-01T10:00:07.2Z podinit: 10.91.0.21 on ens33; wrote report; since 2026-01-01T10:00:00Z`.
pub fn survey_report(log: &str) -> Option<Report> {
    let (first_line, _) = log.split_once('\n')?;
    let (_, text) = split_time(first_line);
    Report::parse(text)
}

fn split_time(line: &str) -> (Option<SystemTime>, &str) {
    let (first_word, rest) = line.split_once(' ').unwrap_or((line, ""));
    match timestamp::parse(first_word) {
        Some(time) => (Some(time), rest),
        None => (None, line),
    }
}
