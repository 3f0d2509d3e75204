//! Following a selector's answer while a program runs.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant, SystemTime};

use ipnet::IpNet;

use super::netlink::{Monitor, ReadError, Woken};
use super::nic::Nic;
use super::node::{Family, LinkState};
use super::refusal::awaited;
use super::select::select;
use super::selector::Selector;
use crate::base::diagnostic::Result;

pub struct Watcher<'a> {
    monitor: Monitor<'a>,
    selector: &'a Selector,
    current: Nic,
    /// How long another address must be the answer before that counts.
    hold: Duration,
    /// The other address that the selector gives now, and since when.
    successor: Option<(Nic, Instant)>,
    /// Told when the selector stops giving an answer, and when it gives the old one again.
    announce: fn(&str),
    has_answer: bool,
    /// When a reading first failed to give the current address, if none has given it since.
    pub lost_at: Option<SystemTime>,
    /// Each address that was ever judged a VIP. Once it is alone on its NIC, nothing else shows that.
    vips: HashSet<IpNet>,
}

impl<'a> Watcher<'a> {
    pub fn new(
        selector: &'a Selector,
        current: Nic,
        hold: Duration,
        announce: fn(&str),
    ) -> Result<Self> {
        let mut watcher = Self {
            monitor: Monitor::subscribed(selector)?,
            selector,
            current,
            hold,
            successor: None,
            announce,
            has_answer: true,
            lost_at: None,
            vips: HashSet::new(),
        };
        // The first reading shows the VIPs, while the current address is still beside them.
        watcher.successor = watcher.other_answer().map(|nic| (nic, Instant::now()));
        Ok(watcher)
    }

    /// The other address that the selector gives, which has yet to last.
    pub fn successor(&self) -> Option<Nic> {
        self.successor.as_ref().map(|(nic, _)| nic.clone())
    }

    /// Returns the address that has taken over, or none as soon as the `other` file can be read.
    pub fn next_change(&mut self, other: Option<BorrowedFd>) -> Result<Option<Nic>> {
        loop {
            let limit = match &self.successor {
                Some((_, since)) => self.hold.saturating_sub(since.elapsed()),
                None => Duration::MAX,
            };
            if self.monitor.wait(limit, other)? == Woken::OtherFile {
                return Ok(None);
            }
            self.successor = match (self.other_answer(), self.successor.take()) {
                (Some(nic), Some((earlier, since))) if nic.ip() == earlier.ip() => {
                    Some((nic, since))
                }
                (Some(nic), _) => Some((nic, Instant::now())),
                (None, _) => None,
            };
            if let Some((nic, _)) = self
                .successor
                .take_if(|(_, since)| since.elapsed() >= self.hold)
            {
                self.current = nic.clone();
                self.has_answer = true;
                return Ok(Some(nic));
            }
        }
    }

    /// What the selector gives now, if that is a different address.
    fn other_answer(&mut self) -> Option<Nic> {
        let answer = match self.monitor.read() {
            Ok(node) => {
                let selection = select(node, self.selector);
                self.vips.extend(selection.vips());
                match selection.winner().map(|winner| winner.nic()) {
                    Some(nic) if self.vips.contains(&nic.net) && nic.ip() != self.current.ip() => {
                        Err(format!("{} is a VIP", nic.ip()))
                    }
                    answer => answer.ok_or_else(|| awaited(&selection)),
                }
            }
            Err(ReadError::Unsteady) => return None,
            // A program that runs well is not ended because the node cannot be read.
            Err(ReadError::Failed(error)) => Err(error.message().to_owned()),
        };
        let is_current = answer
            .as_ref()
            .is_ok_and(|nic| nic.ip() == self.current.ip());
        self.lost_at = (!is_current).then(|| self.lost_at.unwrap_or_else(SystemTime::now));
        match answer {
            Ok(nic) if is_current => {
                if !self.has_answer {
                    (self.announce)(&format!("{} gives {nic} again", self.selector));
                }
                self.has_answer = true;
                self.current = nic;
                None
            }
            Ok(_) if self.only_lost_its_carrier().unwrap_or(true) => None,
            Ok(nic) => Some(nic),
            Err(reason) => {
                if self.has_answer {
                    let (selector, ip) = (self.selector, self.current.ip());
                    (self.announce)(&format!(
                        "{selector} gives no address now ({reason}); keeping {ip}"
                    ));
                }
                self.has_answer = false;
                None
            }
        }
    }

    /// Whether the current address is still there, on a link with no carrier. A selector that fits
    /// two NICs gives the other one meanwhile.
    fn only_lost_its_carrier(&mut self) -> Result<bool, ReadError> {
        let kernel = &mut self.monitor.kernel;
        let link = kernel.link_named(&self.current.name)?;
        let Some(link) =
            link.filter(|link| matches!(link.state, LinkState::NoCarrier | LinkState::Dormant))
        else {
            return Ok(false);
        };
        let ip = self.current.ip();
        let held = kernel.addresses(Family::from_ip(ip), Some(link.index), &|address| {
            address.net.addr() == ip
        })?;
        Ok(!held.is_empty())
    }
}
