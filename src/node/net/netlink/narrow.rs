//! Reading no more of a node than a selector needs.
//!
//! `select` makes the same choice from the result as from the whole node. What is left out is also
//! what changes most, so a reading needs no quiet moment: pods' links, and a service proxy's addresses.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;

use super::decode::AddressHeader;
use super::socket::Reading;
use super::{Kernel, stranded};
use crate::node::net::node::{Family, Link, Node};
use crate::node::net::select::{Verdict, select};
use crate::node::net::selector::{Name, Selector};

/// Up to this many links are asked about one by one. For more, one dump is cheaper.
const FEW_LINKS: usize = 16;

pub fn read(kernel: &mut Kernel, selector: &Selector) -> Reading<Node> {
    let node = Node {
        routes: kernel.routes(selector)?,
        ..Node::default()
    };
    let mut reader = NodeReader {
        kernel,
        selector,
        node,
        links_with_addresses: HashSet::new(),
    };
    let has_names = !selector.spec.nic.is_empty();
    let is_by_route = !has_names && selector.route.is_some();
    if has_names {
        reader.add_by_name()?;
    } else if is_by_route {
        reader.add_by_route()?;
    } else if selector.names_links() {
        reader.add_by_regex_and_mac()?;
    } else {
        reader.add_by_cidr()?;
    }
    reader.add_covering_subnets()?;
    if is_by_route {
        reader.add_route_sources()?;
    }
    let vrfs = reader.node.links.iter().filter_map(|link| link.vrf);
    reader.list_links_at(vrfs.collect(), |_| true)?;
    stranded::mark(reader.kernel, &mut reader.node)?;
    Ok(reader.node)
}

/// False for plumbing that the selector is sure to skip.
pub fn may_answer(selector: &Selector, link: &Link) -> bool {
    !link.is_plumbing() || selector.is_explicit()
}

struct NodeReader<'a> {
    kernel: &'a mut Kernel,
    selector: &'a Selector,
    node: Node,
    /// The indices of the links whose addresses were read. `node` may list further links, such as a VRF's device.
    links_with_addresses: HashSet<u32>,
}

impl NodeReader<'_> {
    /// The indices of the links that the selector's routes leave by.
    fn route_links(&self) -> Vec<u32> {
        let hops = self.node.routes.iter().flat_map(|route| &route.hops);
        hops.map(|hop| hop.link).collect()
    }

    fn add_by_name(&mut self) -> Reading<()> {
        self.add_first_matching_name()?;
        // A route that leaves by a VIP's link counts for the link under it.
        self.list_links_at(self.route_links(), Link::is_vrrp)
    }

    fn add_by_route(&mut self) -> Reading<()> {
        self.add_links_at(self.route_links())?;
        let vip_links = self.node.links.iter().filter(|link| link.is_vrrp());
        self.add_links_at(vip_links.filter_map(|link| link.parent).collect())
    }

    fn add_by_regex_and_mac(&mut self) -> Reading<()> {
        let selector = self.selector;
        let is_wanted =
            |link: &Link| selector.fits_regex_and_mac(link) && may_answer(selector, link);
        let links = self.kernel.links(&is_wanted)?;
        self.add_links(links, selector.is_explicit())
    }

    fn add_by_cidr(&mut self) -> Reading<()> {
        let selector = self.selector;
        let is_inside = |address: &AddressHeader| selector.fits_cidr(address.net.addr());
        let holders = self.kernel.holders(selector.family, &is_inside)?;
        self.add_links_at(holders)
    }

    /// For `--nic A,B`, adds the links and addresses of the first name that matches a link or an address's label.
    ///
    /// To look for a label takes a dump of all IPv4 addresses. So a name that matches no link, and has no colon as
    /// `eth0:1` has, is tried as a label only once every name has failed.
    fn add_first_matching_name(&mut self) -> Reading<()> {
        let names = &self.selector.spec.nic;
        for name in names {
            let links = self.links_named(name)?;
            let matches_a_link = !links.is_empty();
            if matches_a_link && name.is_plain_name() {
                return self.add_links(links, true);
            }
            let may_match_a_label = matches_a_link || name.looks_like_label();
            if may_match_a_label && self.add_with_labels(name, links)? {
                return Ok(());
            }
        }
        for name in names.iter().filter(|name| !name.looks_like_label()) {
            if self.add_with_labels(name, Vec::new())? {
                break;
            }
        }
        Ok(())
    }

    /// The links that a name or glob matches. Of those that the selector will skip, only one is kept.
    fn links_named(&mut self, entry: &Name) -> Reading<Vec<Link>> {
        if let Some(name) = entry.exact() {
            return Ok(self.kernel.link_named(name)?.into_iter().collect());
        }
        // One skipped link is enough to show that the entry matches something.
        let skipped = OnceCell::new();
        let selector = self.selector;
        let mut links = self.kernel.links(&|link| {
            if !link.names().any(|name| entry.matches(name)) {
                return false;
            }
            if !may_answer(selector, link) {
                skipped.get_or_init(|| link.clone());
                return false;
            }
            true
        })?;
        links.extend(skipped.into_inner());
        Ok(links)
    }

    /// Adds these links, and those where the entry matches a label. Returns whether there are any.
    fn add_with_labels(&mut self, entry: &Name, mut links: Vec<Link>) -> Reading<bool> {
        let is_labelled =
            |address: &AddressHeader| entry.matches(&String::from_utf8_lossy(address.label));
        let mut holders = self.kernel.holders(Family::V4, &is_labelled)?;
        holders.retain(|&index| links.iter().all(|link| link.index != index));
        links.extend(self.links_at(holders)?);
        let is_explicit = entry.exact().is_some() || self.selector.is_explicit();
        let wanted = indices_to_read(&links, is_explicit);
        // Only IPv4 addresses have labels, and they show which entry decides.
        self.add_addresses(Family::V4, &wanted, &is_labelled)?;
        let found_any = !links.is_empty();
        self.add_links(links, is_explicit)?;
        Ok(found_any)
    }

    /// A route's source may be on another link, such as `lo` on a node that speaks BGP.
    fn add_route_sources(&mut self) -> Reading<()> {
        let sources = select(&self.node, self.selector).sources_elsewhere;
        if sources.is_empty() {
            return Ok(());
        }
        let is_source = |address: &AddressHeader| sources.contains(&address.net.addr());
        let holders = self.kernel.holders(self.selector.family, &is_source)?;
        self.add_links_at(holders)?;
        self.add_covering_subnets()
    }

    /// Adds the links that have these indices, with their addresses.
    fn add_links_at(&mut self, mut indices: Vec<u32>) -> Reading<()> {
        indices.retain(|index| !self.links_with_addresses.contains(index));
        self.node
            .links
            .retain(|link| !indices.contains(&link.index));
        let links = self.links_at(indices)?;
        self.add_links(links, self.selector.is_explicit())
    }

    /// Adds those of these links that pass `keep`, without their addresses.
    fn list_links_at(&mut self, mut indices: Vec<u32>, keep: fn(&Link) -> bool) -> Reading<()> {
        indices.retain(|&index| self.node.link(index).is_none());
        let links = self.links_at(indices)?;
        self.node.links.extend(links.into_iter().filter(keep));
        Ok(())
    }

    fn links_at(&mut self, indices: Vec<u32>) -> Reading<Vec<Link>> {
        let mut seen = HashSet::new();
        let mut links = Vec::new();
        for index in indices {
            if seen.insert(index) {
                links.extend(self.kernel.link_at(index)?);
            }
        }
        Ok(links)
    }

    /// Adds the links with those of their addresses that could be the answer.
    fn add_links(&mut self, links: Vec<Link>, is_explicit: bool) -> Reading<()> {
        let selector = self.selector;
        let wanted = indices_to_read(&links, is_explicit);
        self.links_with_addresses
            .extend(links.iter().map(|link| link.index));
        self.node.links.extend(links);
        self.add_addresses(selector.family, &wanted, &|address| {
            selector.fits_cidr(address.net.addr())
        })
    }

    fn add_addresses(
        &mut self,
        family: Family,
        links: &HashSet<u32>,
        keep: &dyn Fn(&AddressHeader) -> bool,
    ) -> Reading<()> {
        if links.len() > FEW_LINKS {
            let keep = |address: &AddressHeader| links.contains(&address.link) && keep(address);
            self.node
                .addresses
                .extend(self.kernel.addresses(family, None, &keep)?);
            return Ok(());
        }
        for &link in links {
            self.node
                .addresses
                .extend(self.kernel.addresses(family, Some(link), keep)?);
        }
        Ok(())
    }

    /// A /32 is a VIP if any link has a subnet around it: 10.0.0.100/32 beside 10.0.0.5/24. So where a /32 could be the
    /// answer, this adds each such subnet.
    fn add_covering_subnets(&mut self) -> Reading<()> {
        let has_host_address = self.node.addresses.iter().any(|one| one.may_be_vip());
        if !has_host_address {
            return Ok(());
        }
        let mut suspects: BTreeSet<IpAddr> = BTreeSet::new();
        for candidate in select(&self.node, self.selector).candidates {
            let is_in_the_running =
                candidate.verdict.is_usable() || candidate.verdict == Verdict::Tentative;
            if is_in_the_running && candidate.address.may_be_vip() {
                suspects.insert(candidate.address.ip());
            }
        }
        if suspects.is_empty() {
            return Ok(());
        }
        let covers_a_suspect = |address: &AddressHeader| {
            let subnet = address.subnet();
            !address.is_host()
                && suspects
                    .range(subnet.network()..=subnet.broadcast())
                    .next()
                    .is_some()
        };
        let covering = self
            .kernel
            .addresses(self.selector.family, None, &covers_a_suspect)?;
        self.list_links_at(
            covering.iter().map(|address| address.link).collect(),
            |_| true,
        )?;
        self.node.addresses.extend(covering);
        Ok(())
    }
}

/// The addresses of plumbing, such as a veth, are read only where the selector names links explicitly.
fn indices_to_read(links: &[Link], is_explicit: bool) -> HashSet<u32> {
    let wanted = links
        .iter()
        .filter(|link| is_explicit || !link.is_plumbing());
    wanted.map(|link| link.index).collect()
}
