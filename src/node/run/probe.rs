//! kubelet's `tcpSocket` and `httpGet` probes, sent to the selected address instead of the pod's.
//!
//! A path or a header may hold a secret, so no message repeats one.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use socket2::{Domain, Socket, Type};

use super::response::Response;
use crate::base::diagnostic::{Context, Result, bail, bail_usage, failure};
use crate::node::net::{Nic, SelectArgs, parse_duration};

/// kubelet gives up after this many requests.
const MOST_REQUESTS: usize = 10;
/// What cannot stand in a request line. A `%` is left, as the path may be escaped already.
const ESCAPED_IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

const EXAMPLE: &str = "Examples:
  podinit probe --nic ens33 --port 9100
  podinit probe --nic ens33 --port 9100 --path /healthz

Exit status: 0 if the server answered, and for HTTP with a status from 200 to 399; else 1.";

#[derive(clap::Args, Clone)]
#[command(after_help = EXAMPLE)]
pub struct ProbeSpec {
    /// The server's port
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub port: u16,
    /// Send an HTTP GET for this path [default: only open a TCP connection]
    #[arg(long)]
    pub path: Option<String>,
    /// A header for that request; repeatable
    #[arg(long = "header", value_name = "NAME: VALUE", requires = "path")]
    pub headers: Vec<String>,
    /// How long the server may take
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    pub timeout: String,
    #[command(flatten)]
    pub select: SelectArgs,
}

pub struct Probe {
    port: u16,
    /// With none, a TCP connection is enough.
    path: Option<String>,
    headers: Vec<Header>,
    timeout: Duration,
}

struct Header {
    name: String,
    value: String,
}

impl Header {
    /// The argument parser does not do this, because its error would repeat the value.
    fn parse(text: &str) -> Result<Self> {
        let (name, value) = text.split_once(':').unwrap_or_default();
        if name.is_empty() || name.contains(' ') || text.contains(['\r', '\n']) {
            bail_usage!("--header wants 'NAME: VALUE' on one line");
        }
        Ok(Self {
            name: name.into(),
            value: value.trim().into(),
        })
    }
}

/// Where one request goes.
struct Destination {
    address: SocketAddr,
    path: String,
}

impl Probe {
    pub fn new(spec: &ProbeSpec) -> Result<Self> {
        let headers = spec.headers.iter().map(|header| Header::parse(header));
        Ok(Self {
            port: spec.port,
            path: spec.path.clone(),
            headers: headers.collect::<Result<_>>()?,
            timeout: parse_duration("timeout", &spec.timeout)?,
        })
    }

    /// Passes if the server answers at any of these addresses.
    pub fn run(&self, nics: &[Nic]) -> Result<()> {
        let mut result = Err(failure!("there is no address to probe"));
        // Each has its share of the time, so that a silent one cannot use it all up.
        let share = self.timeout / u32::try_from(nics.len().max(1))?;
        for nic in nics {
            let address = SocketAddr::new(nic.ip(), self.port);
            let deadline = Deadline {
                started: Instant::now(),
                limit: share,
            };
            let vrf = nic.vrf.as_deref();
            result = self
                .probe(address, vrf, &deadline)
                .with_context(|| match vrf {
                    Some(vrf) => format!("the probe of {address} in VRF {vrf} failed"),
                    None => format!("the probe of {address} failed"),
                });
            if result.is_ok() {
                break;
            }
        }
        result
    }

    fn probe(&self, address: SocketAddr, vrf: Option<&str>, deadline: &Deadline) -> Result<()> {
        let Some(path) = &self.path else {
            return Ok(connect(address, vrf, deadline.left()?).map(drop)?);
        };
        let mut target = Destination {
            address,
            path: absolute(path),
        };
        for _ in 0..MOST_REQUESTS {
            let Response { status, redirect } = self.get(&target, vrf, deadline)?;
            if !(200..400).contains(&status) {
                bail!("HTTP status {status}");
            }
            match redirect.and_then(|location| target.follow(&location)) {
                Some(next) => target = next,
                None => return Ok(()),
            }
        }
        bail!("it was redirected {MOST_REQUESTS} times")
    }

    fn get(
        &self,
        target: &Destination,
        vrf: Option<&str>,
        deadline: &Deadline,
    ) -> Result<Response> {
        let mut stream = connect(target.address, vrf, deadline.left()?)?;
        stream.set_write_timeout(Some(deadline.left()?))?;
        stream.write_all(self.request(target).as_bytes())?;
        Response::read(|buffer| {
            loop {
                stream.set_read_timeout(Some(deadline.left()?))?;
                match stream.read(buffer) {
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::WouldBlock | ErrorKind::Interrupted
                        ) => {}
                    result => return result,
                }
            }
        })
    }

    /// A given header replaces kubelet's default of that name; an empty one takes it away.
    fn request(&self, target: &Destination) -> String {
        let path = target.path.split('#').next().unwrap_or_default();
        let mut request = format!(
            "GET {} HTTP/1.1\r\n",
            utf8_percent_encode(path, ESCAPED_IN_PATH)
        );
        let host = target.address.to_string();
        // Servers know a probe by this prefix, and leave it out of their logs.
        let defaults = [
            ("Host", host.as_str()),
            ("User-Agent", "kube-probe/podinit"),
            ("Accept", "*/*"),
            ("Connection", "close"),
        ];
        for (name, default) in defaults {
            let mut given = self
                .headers
                .iter()
                .filter(|header| header.name.eq_ignore_ascii_case(name));
            let is_needed = match given.next() {
                Some(header) => name == "Host" && header.value.is_empty(),
                None => true,
            };
            if is_needed {
                request += &format!("{name}: {default}\r\n");
            }
        }
        for Header { name, value } in &self.headers {
            let removes_default = value.is_empty()
                && defaults
                    .iter()
                    .any(|(own, _)| name.eq_ignore_ascii_case(own));
            if !removes_default {
                request += &format!("{name}: {value}\r\n");
            }
        }
        request + "\r\n"
    }
}

fn absolute(path: &str) -> String {
    format!("/{}", path.strip_prefix('/').unwrap_or(path))
}

impl Destination {
    /// Where a redirect leads. Returns `None` for another host, which kubelet counts as a pass, and for HTTPS.
    fn follow(&self, location: &str) -> Option<Self> {
        let Some(rest) = location
            .strip_prefix("http://")
            .or(location.strip_prefix("//"))
        else {
            let has_scheme = location
                .split(['/', '?'])
                .next()
                .is_some_and(|start| start.contains(':'));
            return (!has_scheme).then(|| Self {
                address: self.address,
                path: self.resolve(location),
            });
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let address = authority.parse().ok().or_else(|| {
            let ip: IpAddr = authority.trim_matches(['[', ']']).parse().ok()?;
            Some(SocketAddr::new(ip, 80))
        })?;
        (address.ip() == self.address.ip()).then(|| Self {
            address,
            path: absolute(path),
        })
    }

    /// The path that a relative reference stands for. A strict URI parser would refuse `?a[]=1`, which kubelet follows.
    fn resolve(&self, reference: &str) -> String {
        let own = self.path.split('?').next().unwrap_or_default();
        if reference.starts_with('/') {
            return reference.into();
        }
        if reference.starts_with('?') {
            return format!("{own}{reference}");
        }
        let (path, query) =
            reference.split_at(reference.find(['?', '#']).unwrap_or(reference.len()));
        let mut parts: Vec<&str> = own.split('/').skip(1).collect();
        parts.pop();
        for step in path.split('/') {
            match step {
                "." => {}
                ".." => drop(parts.pop()),
                name => parts.push(name),
            }
        }
        // A last `.` or `..` names a folder.
        if matches!(path.rsplit('/').next(), Some("." | "..")) {
            parts.push("");
        }
        format!("/{}{query}", parts.join("/"))
    }
}

/// Connects in the address's VRF, or in none if it has none. From elsewhere it may well be another host's address.
fn connect(address: SocketAddr, vrf: Option<&str>, limit: Duration) -> io::Result<TcpStream> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    let vrf = vrf.map(str::as_bytes);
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
    socket.connect_timeout(&address.into(), limit)?;
    Ok(socket.into())
}

struct Deadline {
    started: Instant,
    limit: Duration,
}

impl Deadline {
    fn left(&self) -> io::Result<Duration> {
        let left = self.limit.saturating_sub(self.started.elapsed());
        if left.is_zero() {
            Err(ErrorKind::TimedOut.into())
        } else {
            Ok(left)
        }
    }
}
