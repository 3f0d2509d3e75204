//! A TCP connection to one of the node's own addresses.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

/// Connects in the address's VRF, or in none if it has none. From elsewhere it may well be another host's address.
#[cfg(target_os = "linux")]
pub fn connect(address: SocketAddr, vrf: Option<&str>, limit: Duration) -> io::Result<TcpStream> {
    use std::os::fd::AsRawFd;

    use nix::errno::Errno;
    use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, SockaddrStorage, sockopt};

    let family = if address.is_ipv4() {
        AddressFamily::Inet
    } else {
        AddressFamily::Inet6
    };
    let stream = TcpStream::from(socket::socket(
        family,
        SockType::Stream,
        SockFlag::SOCK_CLOEXEC,
        None,
    )?);
    // Under `ip vrf exec`, every new socket starts in a VRF.
    let starts_in = socket::getsockopt(&stream, sockopt::BindToDevice).unwrap_or_default();
    let vrf = vrf.unwrap_or_default();
    if starts_in == vrf {
        return TcpStream::connect_timeout(&address, limit);
    }
    socket::setsockopt(&stream, sockopt::BindToDevice, &vrf.into()).map_err(|error| {
        io::Error::other(format!(
            "cannot change the socket's VRF ({error}); add the capability NET_RAW"
        ))
    })?;
    // On Linux this limits connect(2) too.
    stream.set_write_timeout(Some(limit))?;
    match socket::connect(stream.as_raw_fd(), &SockaddrStorage::from(address)) {
        Ok(()) => Ok(stream),
        Err(Errno::EINPROGRESS) => Err(io::ErrorKind::TimedOut.into()),
        Err(error) => Err(error.into()),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn connect(address: SocketAddr, _vrf: Option<&str>, limit: Duration) -> io::Result<TcpStream> {
    TcpStream::connect_timeout(&address, limit)
}
