//! The questions about links and addresses that the kernel is asked.

use std::time::Duration;

use nix::errno::Errno;
use nix::libc;

use super::decode::{self, AddressHeader};
use super::request::{attribute, family_byte, link_request};
use super::socket::{Dump, Reading, Socket};
use super::{route, stranded};
use crate::base::diagnostic::{Context, Result};
use crate::node::net::node::{Address, Family, Link, Node, Route};
use crate::node::net::selector::Selector;

/// The longest altname, less its terminator.
const LONGEST_NAME: usize = 127;

pub struct Kernel(Socket);

impl Kernel {
    pub fn open() -> Result<Self> {
        Socket::open().map(Self)
    }

    /// How long a dump that keeps being disturbed is tried again.
    pub fn set_patience(&mut self, patience: Duration) {
        self.0.patience = Some(patience);
    }

    /// Every link and address, in one pass even if the node changes meanwhile. That is good enough
    /// to explain a choice, but not to make one.
    pub fn whole_node(&mut self, selector: &Selector) -> Reading<Node> {
        let patience = self.0.patience.take();
        let node = self.read_everything(selector);
        self.0.patience = patience;
        node
    }

    fn read_everything(&mut self, selector: &Selector) -> Reading<Node> {
        let mut addresses = self.addresses(Family::V4, None, &|_| true)?;
        addresses.extend(self.addresses(Family::V6, None, &|_| true)?);
        let mut node = Node {
            links: self.links(&|_| true)?,
            addresses,
            routes: self.routes(selector)?,
        };
        stranded::mark(self, &mut node)?;
        Ok(node)
    }

    /// Whether an IPv4 route of any table leaves by this link.
    pub fn has_route_through(&mut self, link: u32) -> Reading<bool> {
        route::any_through(&mut self.0, link)
    }

    pub fn routes(&mut self, selector: &Selector) -> Reading<Vec<Route>> {
        match selector.route {
            Some(query) => route::read(&mut self.0, query, selector.family),
            None => Ok(Vec::new()),
        }
    }

    pub fn links(&mut self, keep: &dyn Fn(&Link) -> bool) -> Reading<Vec<Link>> {
        let dump = Dump {
            kind: libc::RTM_GETLINK,
            request: &link_request(0),
            is_filtered: false,
        };
        self.0
            .dump(&dump, &|payload| decode::link(payload).filter(keep))
    }

    pub fn link_at(&mut self, index: u32) -> Result<Option<Link>> {
        match self.0.get(libc::RTM_GETLINK, &link_request(index)) {
            Err(Errno::ENODEV) => Ok(None),
            other => Ok(decode::link(
                &other.context("cannot ask the kernel about a link")?,
            )),
        }
    }

    /// The link with this name or altname.
    pub fn link_named(&mut self, name: &str) -> Reading<Option<Link>> {
        if name.len() > LONGEST_NAME {
            return Ok(None);
        }
        // Either attribute finds names and altnames alike, but only the second takes a long one.
        let kind = if name.len() < libc::IFNAMSIZ {
            libc::IFLA_IFNAME
        } else {
            libc::IFLA_ALT_IFNAME
        };
        let request = [
            link_request(0),
            attribute(kind, &[name.as_bytes(), &[0]].concat()),
        ]
        .concat();
        match self.0.get(libc::RTM_GETLINK, &request) {
            Ok(reply) => Ok(decode::link(&reply)),
            Err(Errno::ENODEV) => Ok(None),
            // A kernel without altnames rejects a long name, and a sandbox may only list links.
            Err(_) => Ok(self
                .links(&|link| link.names().any(|own| own == name))?
                .pop()),
        }
    }

    /// The addresses of one link, or of all.
    pub fn addresses(
        &mut self,
        family: Family,
        link: Option<u32>,
        keep: &dyn Fn(&AddressHeader) -> bool,
    ) -> Reading<Vec<Address>> {
        self.dump_addresses(family, link, &|header, payload| {
            if keep(header) {
                decode::address(payload)
            } else {
                None
            }
        })
    }

    /// The indices of the links that hold such an address. However many it holds, a link counts once.
    pub fn holders(
        &mut self,
        family: Family,
        fits: &dyn Fn(&AddressHeader) -> bool,
    ) -> Reading<Vec<u32>> {
        self.dump_addresses(family, None, &|header, _| {
            if fits(header) {
                Some(header.link)
            } else {
                None
            }
        })
    }

    fn dump_addresses<T: PartialEq>(
        &mut self,
        family: Family,
        link: Option<u32>,
        item: &dyn Fn(&AddressHeader, &[u8]) -> Option<T>,
    ) -> Reading<Vec<T>> {
        let request = [
            [family_byte(family), 0, 0, 0],
            link.unwrap_or(0).to_ne_bytes(),
        ]
        .concat();
        let dump = Dump {
            kind: libc::RTM_GETADDR,
            request: &request,
            is_filtered: link.is_some(),
        };
        self.0.dump(&dump, &|payload| {
            let header = decode::address_header(payload)?;
            // An old kernel ignores the link, and one without IPv6 answers with every family's addresses.
            let was_asked_for = Family::from_ip(header.net.addr()) == family
                && link.is_none_or(|index| index == header.link);
            if was_asked_for {
                item(&header, payload)
            } else {
                None
            }
        })
    }
}
