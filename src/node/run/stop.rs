//! How `exec --watch` ends its program: as kubelet would, if it is told the pod's settings.

use std::time::Duration;

use nix::sys::signal::Signal;

use crate::base::diagnostic::{Result, usage};
use crate::node::net::{Environment, parse_duration};

/// The two settings are variables and not flags, so that an image or a pod can set them without a new patch.
pub const GRACE_PERIOD: &str = "PODINIT_GRACE_PERIOD";
pub const STOP_SIGNAL: &str = "PODINIT_STOP_SIGNAL";

/// Kubernetes' default, in seconds.
pub const USUAL_GRACE: u64 = 30;
/// kubelet gives a container this long even if its pod says 0.
const LEAST_GRACE: Duration = Duration::from_secs(2);

pub struct Stop {
    pub signal: i32,
    pub grace: Duration,
}

impl Stop {
    pub fn new(environment: Environment) -> Result<Self> {
        let grace = match environment(GRACE_PERIOD) {
            Some(text) => parse_duration(GRACE_PERIOD, &text)
                .map_err(|_| usage!("{GRACE_PERIOD} wants a number of seconds"))?,
            None => Duration::from_secs(USUAL_GRACE),
        };
        let name = environment(STOP_SIGNAL).unwrap_or("TERM".into());
        Ok(Self {
            signal: signal_number(&name).ok_or_else(|| {
                usage!("{STOP_SIGNAL} wants a signal such as SIGQUIT, SIGRTMIN+3 or 3")
            })?,
            grace: grace.max(LEAST_GRACE),
        })
    }
}

fn signal_number(name: &str) -> Option<i32> {
    // Container runtimes count from glibc's first real-time signal, whatever the image's libc is.
    const FIRST_REAL_TIME: i32 = 34;
    const LAST: i32 = 64;
    let name = name.to_ascii_uppercase();
    let name = name.trim_start_matches("SIG");
    let offset = |text: &str| {
        if text.is_empty() {
            Some(0)
        } else {
            text.parse::<i8>().ok().map(i32::from)
        }
    };
    let number = match name.split_at_checked("RTMIN".len()) {
        Some(("RTMIN", rest)) => FIRST_REAL_TIME + offset(rest)?,
        Some(("RTMAX", rest)) => LAST + offset(rest)?,
        _ => match format!("SIG{name}").parse::<Signal>() {
            Ok(signal) => signal as i32,
            Err(_) => name.parse().ok()?,
        },
    };
    match number {
        1..=LAST => Some(number),
        _ => None,
    }
}
