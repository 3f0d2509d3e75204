//! Reading a selector's part of the node again whenever that may have changed, at a bounded cost.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::events::{self, Events};
use super::socket::{PATIENCE, Reading};
use super::{Kernel, narrow};
use crate::base::diagnostic::{Context, Result};
use crate::node::net::node::Node;
use crate::node::net::selector::Selector;

/// Lets a burst of changes finish before it is read or sifted.
const SETTLE: Duration = Duration::from_millis(5);
/// How often the node is read where no event would tell of a change, or after a reading failed.
const POLL: Duration = Duration::from_millis(250);
/// How often it is read anyway, as the kernel makes some changes without an event.
const RECHECK: Duration = Duration::from_secs(10);

pub struct Monitor<'a> {
    pub kernel: Kernel,
    selector: &'a Selector,
    events: Option<Events>,
    /// The last reading that succeeded.
    node: Node,
    next_reading: Instant,
    /// Events are left in their queue until then.
    deaf_until: Instant,
    pace: Pace,
}

#[derive(PartialEq)]
pub enum Woken {
    /// The node may have changed, or the time is up.
    TimeToRead,
    /// The other file can be read.
    OtherFile,
}

impl<'a> Monitor<'a> {
    /// For one reading.
    pub fn once(selector: &'a Selector) -> Result<Self> {
        let now = Instant::now();
        Ok(Self {
            kernel: Kernel::open()?,
            selector,
            events: None,
            node: Node::default(),
            next_reading: now,
            deaf_until: now,
            pace: Pace { rested_at: now },
        })
    }

    /// The monitor subscribes before the first reading, so that no change can fall between the two.
    pub fn subscribed(selector: &'a Selector) -> Result<Self> {
        Ok(Self {
            events: Events::subscribe(selector),
            ..Self::once(selector)?
        })
    }

    /// A reading that tries for some seconds if the node is unsteady, as there will be no other.
    pub fn read_last(&mut self) -> Reading<&Node> {
        self.read_within(PATIENCE)
    }

    pub fn read(&mut self) -> Reading<&Node> {
        self.read_within(Duration::ZERO)
    }

    fn read_within(&mut self, patience: Duration) -> Reading<&Node> {
        let started = Instant::now();
        if let Some(events) = &self.events {
            events.drain(&|_| true);
        }
        self.kernel.set_patience(patience);
        let reading = narrow::read(&mut self.kernel, self.selector);
        self.pace.charge(started.elapsed());

        let now = Instant::now();
        // A route would make a stranded address usable, and routes bring no event unless the selector is about one.
        let is_settled = |node: &Node| node.addresses.iter().all(|address| !address.flags.stranded);
        let pause = if self.events.is_some() && reading.as_ref().is_ok_and(is_settled) {
            RECHECK
        } else {
            POLL
        };
        self.next_reading = self.pace.allow(now + pause);
        self.deaf_until = now;
        self.node = reading?;
        Ok(&self.node)
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.next_reading
    }

    /// Sleeps until one of the monitors has a reason to read, for at most `limit`.
    pub fn wait(
        monitors: &mut [&mut Self],
        limit: Duration,
        other: Option<BorrowedFd>,
    ) -> Result<Woken> {
        let end = Instant::now() + limit.min(RECHECK);
        loop {
            let now = Instant::now();
            let readings = monitors.iter().map(|monitor| monitor.next_reading);
            let mut wake = readings.fold(end, Instant::min);
            if now >= wake {
                return Ok(Woken::TimeToRead);
            }
            let mut files = Vec::new();
            for monitor in monitors.iter() {
                let is_deaf = now < monitor.deaf_until;
                if is_deaf {
                    wake = wake.min(monitor.deaf_until);
                    files.push(None);
                } else {
                    files.push(monitor.events.as_ref().map(AsFd::as_fd));
                }
            }
            files.push(other);
            let mut are_readable = readable(&files, wake - now)?;
            if are_readable.pop() == Some(true) {
                return Ok(Woken::OtherFile);
            }
            for (monitor, has_events) in monitors.iter_mut().zip(are_readable) {
                if has_events {
                    monitor.sift_events();
                }
            }
        }
    }

    fn sift_events(&mut self) {
        let Some(events) = &self.events else { return };
        let any_matters = events.drain(&|event| events::matters(event, self.selector, &self.node));
        self.deaf_until = Instant::now() + SETTLE;
        if any_matters {
            self.next_reading = self.next_reading.min(self.pace.allow(self.deaf_until));
            self.deaf_until = self.next_reading;
        }
    }
}

fn readable(files: &[Option<BorrowedFd>], limit: Duration) -> Result<Vec<bool>> {
    let mut polled: Vec<PollFd> = files
        .iter()
        .flatten()
        .map(|&file| PollFd::new(file, PollFlags::POLLIN))
        .collect();
    // Rounded up, as poll(2) counts whole milliseconds.
    let timeout =
        PollTimeout::try_from(limit + Duration::from_micros(999)).unwrap_or(PollTimeout::MAX);
    match poll(&mut polled, timeout) {
        Ok(_) | Err(Errno::EINTR) => {}
        Err(error) => return Err(error).context("cannot wait for netlink events"),
    }
    let mut results = polled.iter().map(|file| file.any().unwrap_or(true));
    let is_readable = |file: &Option<_>| file.is_some() && results.next() == Some(true);
    Ok(files.iter().map(is_readable).collect())
}

/// Holds readings to a small share of a core when changes that matter never stop. Each one earns a
/// rest; a short debt of rest is let pass, so that a lone change is read at once.
struct Pace {
    rested_at: Instant,
}

impl Pace {
    const REST_PER_WORK: u32 = 30;
    const DEBT_LET_PASS: Duration = Duration::from_secs(2);
    const MOST_DEBT: Duration = Duration::from_secs(4);

    fn charge(&mut self, work: Duration) {
        let now = Instant::now();
        let rested_at = self.rested_at.max(now) + work * Self::REST_PER_WORK;
        self.rested_at = rested_at.min(now + Self::MOST_DEBT);
    }

    /// The time of a reading that is wanted at `wanted`.
    fn allow(&self, wanted: Instant) -> Instant {
        let debt = self.rested_at.saturating_duration_since(wanted);
        wanted + debt.saturating_sub(Self::DEBT_LET_PASS)
    }
}
