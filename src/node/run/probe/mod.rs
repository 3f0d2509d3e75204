//! `podinit probe`: what kubelet's probes and `httpGet` hooks do, also at the container's own address.
//!
//! A path or a header may hold a secret, so no message repeats one.

mod connection;
pub mod grpc;
mod http;
pub mod response;
mod tls;
pub mod url;

use std::net::SocketAddr;
use std::time::Duration;

use connection::{Connection, Deadline, Server};
use http::{Header, HttpGet};

use crate::base::diagnostic::{Context, Result, failure};
use crate::node::net::{Nic, SelectArgs, parse_duration};

const EXAMPLE: &str = "Examples:
  podinit probe --nic ens33 --port 9100
  podinit probe --nic ens33 --port 9100 --path /healthz

Exit status: 0 if kubelet would call the server healthy; else 1.";

#[derive(clap::Args, Default, Clone)]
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
    /// Send it over TLS, and verify no certificate
    #[arg(long, requires = "path")]
    pub https: bool,
    /// Send it as a lifecycle hook: to one address only, with no time limit, and any status will do
    #[arg(long, requires = "path")]
    pub hook: bool,
    /// Instead, ask gRPC's health service about this service, or with --grpc= about the whole server
    #[arg(long, value_name = "SERVICE", conflicts_with = "path")]
    pub grpc: Option<String>,
    /// How long the server may take
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    pub timeout: String,
    #[command(flatten)]
    pub select: SelectArgs,
}

/// How long a hook waits for a server to listen. A `postStart` hook runs as soon as the program has started.
const HOOKS_PATIENCE: Duration = Duration::from_secs(2);

pub struct Probe {
    port: u16,
    protocol: Protocol,
    timeout: Duration,
}

enum Protocol {
    Tcp,
    Http(HttpGet),
    /// With the service's name.
    Grpc(String),
}

impl Probe {
    pub fn new(spec: &ProbeSpec) -> Result<Self> {
        let headers = spec.headers.iter().map(|header| Header::parse(header));
        let protocol = match (&spec.path, &spec.grpc) {
            (Some(path), _) => Protocol::Http(HttpGet {
                path: path.clone(),
                headers: headers.collect::<Result<_>>()?,
                is_https: spec.https,
                is_hook: spec.hook,
            }),
            (None, Some(service)) => Protocol::Grpc(service.clone()),
            (None, None) => Protocol::Tcp,
        };
        Ok(Self {
            port: spec.port,
            protocol,
            timeout: parse_duration("timeout", &spec.timeout)?,
        })
    }

    /// Passes if the server answers at any of these addresses, which are tried in order.
    pub fn run(&self, nics: &[Nic]) -> Result<()> {
        let server = |nic: &Nic| Server {
            address: SocketAddr::new(nic.ip(), self.port),
            vrf: nic.vrf.clone(),
        };
        let servers = Vec::from_iter(nics.iter().map(server));
        match &self.protocol {
            Protocol::Http(get) if get.is_hook => self.send_hook(&servers),
            _ => self.try_each(&servers),
        }
    }

    /// The first address may take all the time, as it may under kubelet, so that a slow server passes as it did.
    fn try_each(&self, servers: &[Server]) -> Result<()> {
        let deadline = Deadline::after(self.timeout);
        let mut faults = Vec::new();
        for server in servers {
            let connected = server.connect(deadline).map_err(Into::into);
            match connected.and_then(|connection| self.ask(server, connection, deadline)) {
                Ok(()) => return Ok(()),
                Err(error) => faults.push(format!("at {server}: {}", error.message())),
            }
        }
        Err(failure!("the probe failed {}", faults.join("; and ")))
    }

    /// A hook does something, so only the first server that takes the connection gets it.
    fn send_hook(&self, servers: &[Server]) -> Result<()> {
        let patience = Deadline::after(HOOKS_PATIENCE);
        let unlimited = Deadline::after(Duration::from_secs(u32::MAX.into()));
        loop {
            let mut faults = Vec::new();
            for server in servers {
                match server.connect(unlimited) {
                    Ok(connection) => {
                        let sent = self.ask(server, connection, unlimited);
                        return sent.with_context(|| format!("the hook failed at {server}"));
                    }
                    Err(error) => faults.push(format!("at {server}: {error}")),
                }
            }
            if patience.left().is_err() {
                return Err(failure!("the hook failed {}", faults.join("; and ")));
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn ask(&self, server: &Server, mut connection: Connection, deadline: Deadline) -> Result<()> {
        match &self.protocol {
            Protocol::Tcp => Ok(()),
            Protocol::Http(get) => get.run(server, connection, deadline),
            Protocol::Grpc(service) => {
                grpc::check(&mut connection, &server.address.to_string(), service)
            }
        }
    }
}
