//! Following the answers of look-ups while a program runs.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::net::IpAddr;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use ipnet::IpNet;

use super::lookup::{LookUp, Want, chosen};
use super::netlink::{Monitor, ReadError, Woken};
use super::nic::Nic;
use super::node::{Family, LinkState};
use super::refusal::awaited;
use super::select::select;
use crate::base::diagnostic::Result;
use crate::base::wording::listing;

/// How long a different address must last before a container is ended for it.
pub const HOLD: Duration = Duration::from_secs(5);

pub struct Watcher<'a> {
    followed: Vec<Followed<'a>>,
    /// How long another answer must last before it counts.
    hold: Duration,
}

/// One look-up's new answer.
pub struct AddressChange {
    pub old: Vec<Nic>,
    pub new: Vec<Nic>,
    /// Why `new` is empty, which it can be only for a survey.
    pub reason_for_none: String,
    /// Each address that was ever judged a VIP.
    pub vips: Vec<IpNet>,
}

impl fmt::Display for AddressChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let new = listing(self.new.iter().map(Nic::to_string));
        match (self.old.as_slice(), self.new.as_slice()) {
            (old, []) => write!(f, "{} is gone", list_ips(old)),
            (old, _) => write!(f, "the address changed from {} to {new}", list_ips(old)),
        }
    }
}

impl<'a> Watcher<'a> {
    pub fn new(look_ups: &'a [LookUp], hold: Duration, announce: fn(&str)) -> Result<Self> {
        let mut followed = Vec::new();
        for look_up in look_ups {
            let mut one = Followed::new(look_up, announce)?;
            // The first reading shows the VIPs, while the current address is still beside them.
            one.read();
            followed.push(one);
        }
        Ok(Self { followed, hold })
    }

    /// A watcher for which the loss of the address is a change too. `vips` are known from an earlier run.
    pub fn for_survey(look_up: &'a LookUp, vips: &[IpNet], announce: fn(&str)) -> Result<Self> {
        let mut one = Followed::new(look_up, announce)?;
        one.counts_loss = true;
        one.vips.extend(vips);
        one.read();
        Ok(Self {
            followed: vec![one],
            hold: HOLD,
        })
    }

    /// A change that has been seen, whether or not it has lasted.
    pub fn early_change(&mut self) -> Option<AddressChange> {
        self.followed.iter_mut().find_map(Followed::take_change)
    }

    /// Waits for a change that lasts. Returns `None` as soon as the `other` file can be read.
    pub fn next_change(&mut self, other: Option<BorrowedFd>) -> Result<Option<AddressChange>> {
        loop {
            let time_left = |one: &Followed| match &one.successor {
                Some((_, since)) => self.hold.saturating_sub(since.elapsed()),
                None => Duration::MAX,
            };
            let limit = self
                .followed
                .iter()
                .map(time_left)
                .min()
                .unwrap_or(Duration::MAX);
            let mut monitors: Vec<_> = self
                .followed
                .iter_mut()
                .map(|one| &mut one.monitor)
                .collect();
            if Monitor::wait(&mut monitors, limit, other)? == Woken::OtherFile {
                return Ok(None);
            }
            for one in &mut self.followed {
                if one.monitor.is_due() || time_left(one).is_zero() {
                    one.read();
                    if time_left(one).is_zero() {
                        return Ok(one.take_change());
                    }
                }
            }
        }
    }
}

struct Followed<'a> {
    monitor: Monitor<'a>,
    look_up: &'a LookUp,
    current: Vec<Nic>,
    /// The other answer that the selector gives now, and since when.
    successor: Option<(Vec<Nic>, Instant)>,
    /// Told when the selector stops giving an answer, and when it gives the old one again.
    announce: fn(&str),
    has_answer: bool,
    /// Whether no answer is another answer. A program keeps its address instead.
    counts_loss: bool,
    /// Why the last reading that gave no answer did so.
    reason_for_none: String,
    /// Each address that was ever judged a VIP. Once it is alone on its link, nothing else may show that.
    vips: HashSet<IpNet>,
}

impl<'a> Followed<'a> {
    fn new(look_up: &'a LookUp, announce: fn(&str)) -> Result<Self> {
        Ok(Self {
            monitor: Monitor::subscribed(&look_up.selector)?,
            look_up,
            current: look_up.nics.clone(),
            successor: None,
            announce,
            has_answer: !look_up.nics.is_empty(),
            counts_loss: false,
            reason_for_none: String::new(),
            vips: HashSet::new(),
        })
    }

    fn take_change(&mut self) -> Option<AddressChange> {
        let (new, _) = self.successor.take()?;
        self.has_answer = true;
        let old = std::mem::replace(&mut self.current, new.clone());
        Some(AddressChange {
            old,
            new,
            reason_for_none: self.reason_for_none.clone(),
            vips: self.vips.iter().copied().collect(),
        })
    }

    /// Reads the node, and notes whether the selector gives another answer.
    fn read(&mut self) {
        // An unsteady reading says nothing, so a successor keeps the time that it has lasted.
        let Some(answer) = self.answer() else { return };
        let is_current = answer
            .as_ref()
            .is_ok_and(|nics| ips(nics) == ips(&self.current));
        let (selector, earlier) = (&self.look_up.selector, self.successor.take());
        let successor = |nics: Vec<Nic>| {
            let same = earlier.filter(|(earlier, _)| ips(earlier) == ips(&nics));
            Some((nics, same.map_or(Instant::now(), |(_, since)| since)))
        };
        match answer {
            Ok(nics) if is_current => {
                if !std::mem::replace(&mut self.has_answer, true) {
                    let nics = listing(nics.iter().map(Nic::to_string));
                    (self.announce)(&format!("{selector} gives {nics} again"));
                }
                self.current = nics;
            }
            Ok(nics) if self.has_only_lost_a_carrier(&nics) => {}
            Ok(nics) => self.successor = successor(nics),
            Err(reason)
                if self.counts_loss
                    && !self.current.is_empty()
                    && !self.has_only_lost_a_carrier(&[]) =>
            {
                self.successor = successor(Vec::new());
                self.reason_for_none = reason;
            }
            Err(reason) => {
                if std::mem::replace(&mut self.has_answer, false) {
                    let kept = list_ips(&self.current);
                    (self.announce)(&format!(
                        "{selector} gives no address now ({reason}); keeping {kept}"
                    ));
                }
            }
        }
    }

    /// What the selector gives now, or why it gives nothing. Returns `None` for an unsteady reading.
    fn answer(&mut self) -> Option<Result<Vec<Nic>, String>> {
        let selection = match self.monitor.read() {
            Ok(node) => select(node, &self.look_up.selector),
            Err(ReadError::Unsteady) => return None,
            // A program that runs well is not ended because the node cannot be read.
            Err(ReadError::Failed(error)) => return Some(Err(error.message().to_owned())),
        };
        self.vips.extend(selection.vips());
        let Some(mut nics) = chosen(&selection, self.look_up.want) else {
            return Some(Err(awaited(&selection)));
        };
        // A VIP that comes or goes does not change a list of addresses.
        if self.look_up.want == Want::All {
            self.current.retain(|nic| !self.vips.contains(&nic.net));
        }
        let (found, current) = (list_ips(&nics), ips(&self.current));
        nics.retain(|nic| !self.vips.contains(&nic.net) || current.contains(&nic.ip()));
        Some(if nics.is_empty() {
            Err(format!("{found} is a VIP"))
        } else {
            Ok(nics)
        })
    }

    /// Whether each address that `found` lacks is still there, on a link with no carrier. A selector
    /// that fits two NICs gives the other one meanwhile.
    fn has_only_lost_a_carrier(&mut self, found: &[Nic]) -> bool {
        let kernel = &mut self.monitor.kernel;
        let mut is_held = |nic: &Nic| -> Result<bool, ReadError> {
            let link = kernel.link_named(&nic.name)?;
            let Some(link) =
                link.filter(|link| matches!(link.state, LinkState::NoCarrier | LinkState::Dormant))
            else {
                return Ok(false);
            };
            let (ip, index) = (nic.ip(), Some(link.index));
            let held = kernel.addresses(Family::from_ip(ip), index, &|address| {
                address.net.addr() == ip
            })?;
            Ok(!held.is_empty())
        };
        let found = ips(found);
        let mut missing = self
            .current
            .iter()
            .filter(|nic| !found.contains(&nic.ip()))
            .peekable();
        missing.peek().is_some() && missing.all(|nic| is_held(nic).unwrap_or(true))
    }
}

fn ips(nics: &[Nic]) -> BTreeSet<IpAddr> {
    nics.iter().map(Nic::ip).collect()
}

fn list_ips(nics: &[Nic]) -> String {
    listing(nics.iter().map(|nic| nic.ip().to_string()))
}
