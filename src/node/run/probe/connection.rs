//! A TCP connection on which nothing takes longer than the probe's time limit.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use socket2::{Domain, Socket, Type};

#[derive(Clone, Copy)]
pub struct Deadline {
    started: Instant,
    limit: Duration,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self {
            started: Instant::now(),
            limit,
        }
    }

    pub fn left(self) -> io::Result<Duration> {
        let left = self.limit.saturating_sub(self.started.elapsed());
        if left.is_zero() {
            Err(ErrorKind::TimedOut.into())
        } else {
            Ok(left)
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Server {
    pub address: SocketAddr,
    pub vrf: Option<String>,
    /// An address that this node has lost may be another node's by now, whose server must not answer for ours.
    pub must_be_local: bool,
}

impl Server {
    /// Connects in the address's VRF, or in none if it has none. From elsewhere it may well be another host's address.
    pub fn connect(&self, deadline: Deadline) -> io::Result<Connection> {
        let socket = Socket::new(Domain::for_address(self.address), Type::STREAM, None)?;
        let vrf = self.vrf.as_deref().map(str::as_bytes);
        // Under `ip vrf exec`, every new socket starts in a VRF.
        #[cfg(target_os = "linux")]
        if socket.device().unwrap_or_default().as_deref() != vrf {
            socket.bind_device(vrf).map_err(|error| {
                io::Error::other(format!(
                    "cannot change the socket's VRF ({error}); add the capability NET_RAW"
                ))
            })?;
        }
        // Only Linux has VRFs.
        debug_assert!(cfg!(target_os = "linux") || vrf.is_none());
        if self.must_be_local {
            let source = SocketAddr::new(self.address.ip(), 0);
            socket
                .bind(&source.into())
                .map_err(|error| match error.kind() {
                    ErrorKind::AddrNotAvailable => {
                        io::Error::other("the node no longer has this address")
                    }
                    _ => error,
                })?;
        }
        socket.connect_timeout(&self.address.into(), deadline.left()?)?;
        socket.set_tcp_nodelay(true)?;
        Ok(Connection {
            stream: socket.into(),
            deadline,
        })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.vrf {
            Some(vrf) => write!(f, "{} in VRF {vrf}", self.address),
            None => write!(f, "{}", self.address),
        }
    }
}

pub struct Connection {
    stream: TcpStream,
    deadline: Deadline,
}

impl Connection {
    /// Repeats a call that the socket's time limit or a signal has cut short, until the deadline.
    fn in_time(
        &mut self,
        mut call: impl FnMut(&mut TcpStream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            let left = Some(self.deadline.left()?);
            self.stream.set_read_timeout(left)?;
            self.stream.set_write_timeout(left)?;
            match call(&mut self.stream) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                result => return result,
            }
        }
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.in_time(|stream| stream.read(buffer))
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.in_time(|stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
