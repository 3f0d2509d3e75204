//! `podinit probe`: what kubelet's probes and `httpGet` hooks do, also at the container's own address.
//!
//! A path or a header may hold a secret, so no message repeats one.

mod connection;
pub mod grpc;
mod http;
pub mod response;
mod tls;
pub mod url;

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use connection::{Connection, Deadline, Server};
use http::{Header, HttpGet};

use crate::base::diagnostic::{Context, Result, failure};
use crate::node::net::{Nic, SelectArgs, parse_duration};

const EXAMPLE: &str = "Examples:
  podinit probe --nic ens33 --port 9100
  podinit probe --nic ens33 --port 9100 --path /healthz

If PODINIT_PROBE_HOST holds an address, that is tried first; `patch` puts the pod's IP there.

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
    /// Try the addresses in this record of `exec` or `render`, and take no selector
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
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

    /// Passes if the server answers at the pod's IP, or else at one of the container's own addresses.
    /// `own` gives those, within a time limit.
    pub fn run(
        &self,
        pod_ip: Option<IpAddr>,
        own: impl FnOnce(Duration) -> Result<Vec<Nic>>,
    ) -> Result<()> {
        let at_pod_ip = pod_ip.map(|ip| Server {
            address: SocketAddr::new(ip, self.port),
            vrf: None,
            must_be_local: false,
        });
        if let Protocol::Http(get) = &self.protocol
            && get.is_hook
        {
            let others = self.other_servers(own(Duration::MAX)?, pod_ip);
            return self.send_hook(&at_pod_ip.into_iter().chain(others).collect::<Vec<_>>());
        }
        // The pod's IP may take all the time, as it may under kubelet, so that a slow server passes as it did.
        let deadline = Deadline::after(self.timeout);
        let mut faults = Vec::new();
        if let Some(server) = &at_pod_ip
            && self.passes_at(server, deadline, &mut faults)
        {
            return Ok(());
        }
        match own(deadline.left().unwrap_or_default()) {
            Ok(nics) => {
                let servers = self.other_servers(nics, pod_ip);
                for (index, server) in servers.iter().enumerate() {
                    let untried = (servers.len() - index) as u32;
                    // Each has its share of the time, so that a silent one cannot use it all up.
                    let share = Deadline::after(deadline.left().unwrap_or_default() / untried);
                    if self.passes_at(server, share, &mut faults) {
                        return Ok(());
                    }
                }
            }
            Err(error) if faults.is_empty() => return Err(error),
            Err(error) => faults.push(error.message().into()),
        }
        Err(failure!("the probe failed {}", faults.join("; and ")))
    }

    fn other_servers(&self, nics: Vec<Nic>, pod_ip: Option<IpAddr>) -> Vec<Server> {
        let mut servers: Vec<Server> = Vec::new();
        for nic in nics {
            let is_pod_ip = Some(nic.ip()) == pod_ip && nic.vrf.is_none();
            let server = Server {
                address: SocketAddr::new(nic.ip(), self.port),
                vrf: nic.vrf,
                must_be_local: true,
            };
            if !is_pod_ip && !servers.contains(&server) {
                servers.push(server);
            }
        }
        servers
    }

    fn passes_at(&self, server: &Server, deadline: Deadline, faults: &mut Vec<String>) -> bool {
        let connected = server.connect(deadline).map_err(Into::into);
        let result = connected.and_then(|connection| self.ask(server, connection, deadline));
        if let Err(error) = &result {
            faults.push(format!("at {server}: {}", error.message()));
        }
        result.is_ok()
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
