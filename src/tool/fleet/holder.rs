//! The parts of a live pod that hold an address, and what proves which one each has.

use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use crate::tool::wiring::start_log::StartLog;

/// A look-up comes a moment after its container's start, and a status has its times in whole seconds.
pub const MARGIN: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct NicAddress {
    pub ip: IpAddr,
    pub nic: String,
}

impl From<(IpAddr, String)> for NicAddress {
    fn from((ip, nic): (IpAddr, String)) -> Self {
        Self { ip, nic }
    }
}

/// The files that podinit's init container wrote, or one start of `podinit exec`.
pub struct Holder {
    /// `None` until the init container's report, a log or a survey proves it.
    pub address: Option<NicAddress>,
    /// When it looked the address up, by its node's clock.
    pub since: SystemTime,
    pub start: Option<Start>,
}

/// A start of `podinit exec`, which says its address only in the container's log.
pub struct Start {
    pub container: String,
    /// The container's first start came so long after the init container's report that the two may differ.
    pub is_late: bool,
    /// Set while `exec` has, or may have, no address yet.
    pub waiting: Option<Waiting>,
}

pub struct Waiting {
    /// The end of its `--wait`, unless its log shows that it waits.
    pub until: Option<SystemTime>,
    pub detail: String,
}

impl Holder {
    pub fn take_log(&mut self, log: StartLog) {
        let Some(start) = &mut self.start else {
            return;
        };
        match log {
            StartLog::Started(address) => {
                self.address = address.map(NicAddress::from);
                start.waiting = None;
            }
            StartLog::Waiting(what) => {
                self.address = None;
                let detail = format!("container {} is {what}", start.container);
                start.waiting = Some(Waiting {
                    until: None,
                    detail,
                });
            }
            StartLog::Gone => {}
        }
    }
}
