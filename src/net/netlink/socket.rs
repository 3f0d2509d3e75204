//! The netlink conversation: requests, dumps that hold together, and change events.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{
    self, AddressFamily, MsgFlags, NetlinkAddr, SockFlag, SockProtocol, SockType,
};

use super::decode::{self, HEADER};
use crate::diagnostic::{Context, Result, failure};

/// How long a dump that keeps being disturbed is tried again.
const DUMP_PATIENCE: Duration = Duration::from_secs(5);
/// The most that the kernel puts into one datagram of a dump.
const LARGEST_BATCH: usize = 32 * 1024;

// The macro's `unsafe` is the setsockopt(2) call that nix makes for each of its own options.
#[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
mod option {
    use nix::{libc, setsockopt_impl, sockopt_impl};

    sockopt_impl!(
        StrictCheck,
        SetOnly,
        libc::SOL_NETLINK,
        libc::NETLINK_GET_STRICT_CHK,
        bool
    );
}

pub fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = value.len() + 4;
    let mut bytes = [&(length as u16).to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(length.next_multiple_of(4), 0);
    bytes
}

fn open() -> Result<OwnedFd> {
    socket::socket(
        AddressFamily::Netlink,
        SockType::Raw,
        SockFlag::SOCK_CLOEXEC,
        SockProtocol::NetlinkRoute,
    )
    .context("cannot open a netlink socket; a seccomp or SELinux policy must allow AF_NETLINK")
}

pub struct Socket {
    fd: OwnedFd,
    sequence: u32,
    buffer: Vec<u8>,
}

struct Exchange {
    interrupted: bool,
    datagrams: usize,
}

impl Socket {
    pub fn open() -> Result<Self> {
        let fd = open()?;
        // Before Linux 4.20 dumps come unfiltered, and the decoders' own filters do the work.
        let _ = socket::setsockopt(&fd, option::StrictCheck, &true);
        Ok(Self {
            fd,
            sequence: 0,
            buffer: Vec::new(),
        })
    }

    fn exchange(
        &mut self,
        kind: u16,
        flags: i32,
        request: &[u8],
        each: &mut dyn FnMut(&[u8]),
    ) -> nix::Result<Exchange> {
        self.sequence = self.sequence.wrapping_add(1);
        let message: [&[u8]; 6] = [
            &((HEADER + request.len()) as u32).to_ne_bytes(),
            &kind.to_ne_bytes(),
            &((flags | libc::NLM_F_REQUEST) as u16).to_ne_bytes(),
            &self.sequence.to_ne_bytes(),
            &[0; 4],
            request,
        ];
        socket::send(self.fd.as_raw_fd(), &message.concat(), MsgFlags::empty())?;

        let mut exchange = Exchange {
            interrupted: false,
            datagrams: 0,
        };
        loop {
            // The kernel fills as large a buffer as it has seen, which pays only in a long dump.
            let length = self.receive(if exchange.datagrams > 1 {
                LARGEST_BATCH
            } else {
                0
            })?;
            let datagram = self.buffer.get(..length).ok_or(Errno::EMSGSIZE)?;
            for (n, message) in decode::messages(datagram)
                .filter(|m| m.sequence == self.sequence)
                .enumerate()
            {
                exchange.interrupted |= i32::from(message.flags) & libc::NLM_F_DUMP_INTR != 0;
                if matches!(
                    i32::from(message.kind),
                    libc::NLMSG_DONE | libc::NLMSG_ERROR
                ) {
                    return match decode::u32_at(message.payload, 0).unwrap_or_default() as i32 {
                        0.. => Ok(exchange),
                        negative => Err(Errno::from_raw(negative.saturating_neg())),
                    };
                }
                exchange.datagrams += usize::from(n == 0);
                each(message.payload);
                if flags & libc::NLM_F_DUMP == 0 {
                    return Ok(exchange);
                }
            }
        }
    }

    /// Reads a datagram of any size into the buffer, and returns its length.
    fn receive(&mut self, room: usize) -> nix::Result<usize> {
        let length = socket::recv(
            self.fd.as_raw_fd(),
            &mut [],
            MsgFlags::MSG_PEEK | MsgFlags::MSG_TRUNC,
        )?;
        self.buffer
            .resize(self.buffer.len().max(length).max(room), 0);
        socket::recv(self.fd.as_raw_fd(), &mut self.buffer, MsgFlags::MSG_TRUNC)
    }

    /// Asks about one object, and returns the reply's payload.
    pub fn get(&mut self, kind: u16, request: &[u8]) -> nix::Result<Vec<u8>> {
        let mut reply = Vec::new();
        self.exchange(kind, 0, request, &mut |payload| reply = payload.to_vec())?;
        Ok(reply)
    }

    /// Dumps until the result can be trusted. The kernel flags a dump that a change disturbed, but
    /// never a `filtered` one, which therefore counts once it fits a datagram or repeats itself.
    pub fn dump<T: PartialEq>(
        &mut self,
        kind: u16,
        request: &[u8],
        filtered: bool,
        decode: &dyn Fn(&[u8]) -> Option<T>,
    ) -> Result<Vec<T>> {
        let started = Instant::now();
        let mut previous = None;
        loop {
            let mut items = Vec::new();
            let exchange = match self.exchange(kind, libc::NLM_F_DUMP, request, &mut |payload| {
                items.extend(decode(payload))
            }) {
                // The link, table or address family that was asked about is not there.
                Err(Errno::ENODEV | Errno::ENOENT | Errno::EAFNOSUPPORT) => return Ok(Vec::new()),
                other => other.context("cannot read the network's state through netlink")?,
            };
            if !exchange.interrupted
                && (!filtered || exchange.datagrams <= 1 || previous.as_ref() == Some(&items))
            {
                return Ok(items);
            }
            if started.elapsed() > DUMP_PATIENCE {
                return Err(failure!(
                    "the network changed during every reading for {} seconds",
                    DUMP_PATIENCE.as_secs()
                )
                .advise("an exact --nic, which reads that link only"));
            }
            previous = filtered.then_some(items);
        }
    }
}

/// Word that links, addresses or routes changed. What changed is read afresh, not from the events.
pub struct Events(OwnedFd);

impl Events {
    pub fn subscribe(routes: bool) -> Result<Self> {
        const RULES: u32 = 1 << (libc::RTNLGRP_IPV4_RULE - 1) | 1 << (libc::RTNLGRP_IPV6_RULE - 1);
        let mut groups =
            (libc::RTMGRP_LINK | libc::RTMGRP_IPV4_IFADDR | libc::RTMGRP_IPV6_IFADDR) as u32;
        if routes {
            groups |= (libc::RTMGRP_IPV4_ROUTE | libc::RTMGRP_IPV6_ROUTE) as u32 | RULES;
        }
        let fd = open()?;
        socket::bind(fd.as_raw_fd(), &NetlinkAddr::new(0, groups))
            .context("cannot subscribe to netlink events")?;
        Ok(Self(fd))
    }

    /// Returns after a change, or after `limit`.
    pub fn wait(&self, limit: Duration) -> Result<()> {
        // Lets a burst of changes finish, and keeps a busy node from making this spin.
        const SETTLE: Duration = Duration::from_millis(5);
        let timeout = PollTimeout::try_from(limit).unwrap_or(PollTimeout::MAX);
        match poll(
            &mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)],
            timeout,
        ) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error).context("cannot wait for netlink events"),
        }
        std::thread::sleep(SETTLE);
        // ENOBUFS only says that events were lost.
        while let Ok(_) | Err(Errno::ENOBUFS) =
            socket::recv(self.0.as_raw_fd(), &mut [0], MsgFlags::MSG_DONTWAIT)
        {}
        Ok(())
    }
}
