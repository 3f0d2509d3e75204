//! The netlink conversation: requests, and dumps that hold together.

use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc;
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType};

use super::decode::{self, HEADER};
use crate::base::diagnostic::{Context, Diagnostic, Result, failure};

/// How long a dump that keeps being disturbed is tried again, unless the caller will ask again anyway.
pub const PATIENCE: Duration = Duration::from_secs(5);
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

pub type Reading<T> = Result<T, ReadError>;

pub enum ReadError {
    /// What was asked for changed during every try. A later try may succeed.
    Unsteady,
    Failed(Diagnostic),
}

impl From<Diagnostic> for ReadError {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error)
    }
}

impl From<ReadError> for Diagnostic {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Failed(error) => error,
            ReadError::Unsteady => {
                failure!("the links or addresses that fit changed during every reading")
                    .advise("a narrower --cidr or --nic, which leaves out those that keep changing")
            }
        }
    }
}

pub struct Dump<'a> {
    pub kind: u16,
    pub request: &'a [u8],
    /// The kernel is asked for one link or table only.
    pub is_filtered: bool,
}

pub fn open() -> Result<OwnedFd> {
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
    /// How large a datagram the kernel is let send in a long dump.
    batch: usize,
    /// With none, a dump is taken as it comes.
    pub patience: Option<Duration>,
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
            batch: LARGEST_BATCH,
            patience: Some(PATIENCE),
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
                self.batch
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

    /// Dumps until the result can be trusted, and keeps an item that repeats only once.
    ///
    /// A change can make a dump skip entries. The kernel flags such a dump whatever the change was
    /// about, and older kernels never flag a filtered one. So a doubtful result counts once the next
    /// few dumps give the same items. An entry is skipped where a batch ends, so each of those dumps
    /// has batches of another size. Otherwise a change that repeats could skip the same entry in all.
    pub fn dump<T: PartialEq>(
        &mut self,
        dump: &Dump,
        decode: &dyn Fn(&[u8]) -> Option<T>,
    ) -> Reading<Vec<T>> {
        const CONFIRMATIONS: usize = 3;
        const LEAST_TRIES: usize = CONFIRMATIONS + 2;
        let started = Instant::now();
        let mut previous = None;
        let (mut tries, mut confirmed) = (0, 0);
        loop {
            let mut items = Vec::new();
            let is_sure = self.dump_once(dump, &mut |payload| {
                if let Some(item) = decode(payload)
                    && items.last() != Some(&item)
                {
                    items.push(item);
                }
            })?;
            let Some(patience) = self.patience else {
                return Ok(items);
            };
            confirmed = if previous.as_ref() == Some(&items) {
                confirmed + 1
            } else {
                0
            };
            if is_sure || confirmed == CONFIRMATIONS {
                return Ok(items);
            }
            tries += 1;
            if tries >= LEAST_TRIES && started.elapsed() > patience {
                return Err(ReadError::Unsteady);
            }
            previous = Some(items);
            self.use_batches_of(LARGEST_BATCH - (tries - 1) % 8 * 1500)?;
        }
    }

    /// The kernel fills the largest buffer that a socket has ever offered, so this takes a new socket.
    fn use_batches_of(&mut self, size: usize) -> Result<()> {
        *self = Self {
            buffer: vec![0; size],
            batch: size,
            patience: self.patience,
            ..Self::open()?
        };
        // Reading this answer shows the kernel the buffer before it makes the first batch.
        let asked = self.exchange(libc::NLMSG_NOOP as u16, libc::NLM_F_ACK, &[], &mut |_| ());
        asked
            .map(drop)
            .context("cannot talk to the kernel through netlink")
    }

    /// Returns whether it is sure to have skipped nothing.
    fn dump_once(&mut self, dump: &Dump, each: &mut dyn FnMut(&[u8])) -> Result<bool> {
        match self.exchange(dump.kind, libc::NLM_F_DUMP, dump.request, each) {
            Ok(exchange) => {
                Ok(!exchange.interrupted && (!dump.is_filtered || exchange.datagrams <= 1))
            }
            // The link, table or address family that was asked about is not there.
            Err(Errno::ENODEV | Errno::ENOENT | Errno::EAFNOSUPPORT) => Ok(true),
            Err(error) => Err(error).context("cannot read the network's state through netlink"),
        }
    }
}
