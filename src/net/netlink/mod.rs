//! Reading a node from the Linux kernel, and no more of it than a selector needs.

pub mod decode;
mod socket;

use std::net::IpAddr;

use nix::errno::Errno;
use nix::libc;
pub use socket::Events;
use socket::{Socket, attribute};

use super::node::{Address, Family, Link, Node, Route};
use super::selector::{RouteQuery, Selector};
use crate::diagnostic::{Context, Result, bail};

const RTEXT_FILTER_SKIP_STATS: u32 = 8;
const RTM_F_CLONED: u32 = 0x200;
const RTM_F_LOOKUP_TABLE: u32 = 0x1000;
const RTM_F_FIB_MATCH: u32 = 0x2000;
/// The longest altname, less its terminator.
const LONGEST_NAME: usize = 127;

pub struct Kernel(Socket);

fn family_byte(family: Family) -> u8 {
    (if family == Family::V4 {
        libc::AF_INET
    } else {
        libc::AF_INET6
    }) as u8
}

fn link_request() -> Vec<u8> {
    [
        vec![0; 16],
        attribute(
            decode::IFLA_EXT_MASK,
            &RTEXT_FILTER_SKIP_STATS.to_ne_bytes(),
        ),
    ]
    .concat()
}

impl Kernel {
    pub fn open() -> Result<Self> {
        Socket::open().map(Self)
    }

    /// Every link and address.
    pub fn read_all(&mut self) -> Result<Node> {
        let links = self
            .0
            .dump(libc::RTM_GETLINK, &link_request(), false, &decode::link)?;
        let mut addresses = self.addresses(Family::V4, None, &|_| true)?;
        addresses.extend(self.addresses(Family::V6, None, &|_| true)?);
        Ok(Node {
            links,
            addresses,
            routes: Vec::new(),
        })
    }

    /// The whole node, with the routes that `selector` asks about.
    pub fn read_for(&mut self, selector: &Selector) -> Result<Node> {
        let routes = match selector.route {
            None => Vec::new(),
            Some(RouteQuery::Default) => self.default_routes(selector.family)?,
            Some(RouteQuery::To(ip)) => self.route_to(ip)?.into_iter().collect(),
        };
        Ok(Node {
            routes,
            ..self.read_all()?
        })
    }

    /// Just enough of the node to choose as `read_for` would, if the selector names its links exactly.
    pub fn read_named(&mut self, selector: &Selector) -> Result<Option<Node>> {
        if selector.route.is_some() || selector.spec.nic.is_empty() {
            return Ok(None);
        }
        for entry in &selector.spec.nic {
            let Some(name) = entry
                .exact()
                .filter(|name| !entry.looks_like_label() && name.len() <= LONGEST_NAME)
            else {
                return Ok(None);
            };
            let link = match self.link(name) {
                Ok(Some(link)) => link,
                Err(Errno::ENODEV) => continue,
                // A kernel without altnames rejects a long name; the whole node still has the answer.
                _ => return Ok(None),
            };
            let mut addresses =
                self.addresses(selector.family, Some(link.index), &|a| a.link == link.index)?;
            if addresses.iter().any(Address::may_be_vip) {
                addresses.extend(self.addresses(selector.family, None, &|a| {
                    a.link != link.index && !a.is_host()
                })?);
            }
            return Ok(Some(Node {
                links: vec![link],
                addresses,
                routes: Vec::new(),
            }));
        }
        // No link has any of the names, but a label might.
        let labelled = |a: &Address| {
            a.label
                .as_deref()
                .is_some_and(|l| selector.spec.nic.iter().any(|name| name.matches(l)))
        };
        Ok(self
            .addresses(Family::V4, None, &labelled)?
            .is_empty()
            .then(Node::default))
    }

    fn link(&mut self, name: &str) -> nix::Result<Option<Link>> {
        // Either attribute finds names and altnames alike, but only the second takes a long one.
        let kind = if name.len() < libc::IFNAMSIZ {
            decode::IFLA_IFNAME
        } else {
            decode::IFLA_ALT_IFNAME
        };
        let request = [
            link_request(),
            attribute(kind, &[name.as_bytes(), &[0]].concat()),
        ]
        .concat();
        Ok(decode::link(&self.0.get(libc::RTM_GETLINK, &request)?))
    }

    fn addresses(
        &mut self,
        family: Family,
        link: Option<u32>,
        keep: &dyn Fn(&Address) -> bool,
    ) -> Result<Vec<Address>> {
        let request = [
            [family_byte(family), 0, 0, 0],
            link.unwrap_or(0).to_ne_bytes(),
        ]
        .concat();
        // A kernel without IPv6 answers a question about it with every family's addresses.
        let decode = |payload: &[u8]| {
            decode::address(payload).filter(|a| Family::of(a.ip()) == family && keep(a))
        };
        self.0
            .dump(libc::RTM_GETADDR, &request, link.is_some(), &decode)
    }

    fn default_routes(&mut self, family: Family) -> Result<Vec<Route>> {
        let family = family_byte(family);
        let request = [family, 0, 0, 0, libc::RT_TABLE_MAIN, 0, 0, 0, 0, 0, 0, 0];
        self.0.dump(libc::RTM_GETROUTE, &request, true, &|payload| {
            let live = payload.first() == Some(&family) && !decode::route_is_dead(payload);
            decode::route(payload).filter(|route| live && route.main_default)
        })
    }

    fn route_to(&mut self, ip: IpAddr) -> Result<Option<Route>> {
        let (flags, destination) = match ip {
            IpAddr::V4(ip) => (RTM_F_FIB_MATCH | RTM_F_LOOKUP_TABLE, ip.octets().to_vec()),
            IpAddr::V6(ip) => (RTM_F_FIB_MATCH, ip.octets().to_vec()),
        };
        let header = [
            family_byte(Family::of(ip)),
            (destination.len() * 8) as u8,
            0,
            0,
            0,
            0,
            0,
            0,
        ];
        let request = [
            &header[..],
            &flags.to_ne_bytes(),
            &attribute(decode::RTA_DST, &destination),
        ]
        .concat();
        let reply = match self.0.get(libc::RTM_GETROUTE, &request) {
            // No route, or one of type unreachable, prohibit or blackhole.
            Err(Errno::ENETUNREACH | Errno::EHOSTUNREACH | Errno::EACCES | Errno::EINVAL) => {
                return Ok(None);
            }
            other => other.context("cannot ask the kernel for the route")?,
        };
        if decode::route_flags(&reply) & RTM_F_CLONED != 0 {
            bail!(
                "--route-to needs Linux 4.13 to tell a real route from the default one; select by --nic or --cidr"
            );
        }
        Ok(decode::route(&reply))
    }
}
