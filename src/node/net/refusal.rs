//! Why a selection has no answer, and what to try.

use std::net::IpAddr;

use super::explain::{describe, fate_of_best};
use super::node::{Link, LinkState, Node};
use super::select::{Candidate, Rival, RouteFault, Selection, Verdict, select};
use super::selector::{Name, RouteQuery};
use super::stack;
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::{listing, nearest};

/// How many candidates a refusal lists, so that it fits in a pod's status.
const MOST_CANDIDATES: usize = 8;

/// What the process knows of the pod around it.
#[derive(Debug, Default)]
pub struct Surroundings {
    pub in_pod: bool,
    pub host_ip: Option<IpAddr>,
}

/// What a look-up still waits for. The selection may be of a narrowed reading.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub fn awaited(selection: &Selection) -> String {
    let mut candidates = selection.candidates.iter();
    if selection.rival.is_some()
        && let Some(rival) = candidates.find(|candidate| candidate.verdict == Verdict::Tentative)
    {
        return describe(rival, "");
    }
    let selector = selection.selector;
    if selection.route_fault.is_none() && selection.candidates.is_empty() {
        if selector.names_links() && selection.links.is_empty() {
            return "no link matches".into();
        }
        if !selector.spec.cidr.is_empty() {
            return "no address fits".into();
        }
    }
    let refusal = Reasons::new(selection, &Surroundings::default());
    refusal.seen.into_iter().next().unwrap_or_default()
}

/// Why a selection has no winner.
pub struct Reasons {
    pub headline: String,
    pub seen: Vec<String>,
    pub advice: Vec<String>,
}

impl Reasons {
    pub fn new(selection: &Selection, surroundings: &Surroundings) -> Self {
        let selector = selection.selector;
        let headline = format!("no usable {} address for {selector}", selector.family);
        let mut refusal = Self {
            headline,
            seen: Vec::new(),
            advice: Vec::new(),
        };
        if let Some(fault) = selection.route_fault {
            refusal.route(selection, fault);
        } else if selection.rival != Some(Rival::WouldWin) && !selection.best().is_empty() {
            refusal.tie(selection);
            return refusal;
        } else if selection.links.is_empty() && selection.candidates.is_empty() {
            refusal.no_link(selection);
        } else {
            refusal.no_address(selection);
        }
        let unmatched = selection
            .candidates
            .iter()
            .all(|c| c.verdict >= Verdict::Plumbing);
        if unmatched && lacks_host_network(selection.node, surroundings) {
            refusal
                .advise("this pod seems to lack hostNetwork, so it cannot see the node's NICs: set hostNetwork: true");
        }
        refusal
    }

    pub fn into_diagnostic(self) -> Diagnostic {
        let diagnostic = self
            .seen
            .into_iter()
            .fold(Diagnostic::new(self.headline), Diagnostic::saw);
        self.advice.into_iter().fold(diagnostic, Diagnostic::advise)
    }

    fn advise(&mut self, advice: impl Into<String>) {
        let advice = advice.into();
        if !self.advice.contains(&advice) && self.advice.len() < 4 {
            self.advice.push(advice);
        }
    }

    fn list(&mut self, selection: &Selection, candidates: &[&Candidate]) {
        let fate = fate_of_best(selection);
        self.seen.extend(
            candidates
                .iter()
                .take(MOST_CANDIDATES)
                .map(|candidate| describe(candidate, fate)),
        );
        if candidates.len() > MOST_CANDIDATES {
            let more = candidates.len() - MOST_CANDIDATES;
            self.seen.push(format!(
                "and {more} more; `podinit ip --explain` lists them all"
            ));
        }
    }

    fn route(&mut self, selection: &Selection, fault: RouteFault) {
        let default = selection.selector.route == Some(RouteQuery::Default);
        let (seen, advice) = match fault {
            RouteFault::Missing if default => (
                "the main table has no usable default route",
                "--wait if it comes with a DHCP lease, or select by --nic or --cidr",
            ),
            RouteFault::Missing => (
                "no route leads to that destination",
                "--wait if it comes with a DHCP lease, or select by --nic or --cidr",
            ),
            RouteFault::Local => (
                "the destination is local: it is this node's own address",
                "a destination on another machine, or --cidr with that address",
            ),
            RouteFault::OnlyDefault => (
                "only the default route, or a catch-all like it, leads there, which is also how a NIC with no lease yet looks",
                "--wait for the lease, or --default-route if that link is the one you mean",
            ),
            RouteFault::NoLink => ("the route names no live link", "select by --nic or --cidr"),
            RouteFault::EndsInVrf => (
                "the route leads into a VRF that has no route on from there",
                "--wait if that comes with a DHCP lease, or select by --nic or --cidr",
            ),
        };
        self.seen.push(seen.into());
        if matches!(fault, RouteFault::Missing | RouteFault::OnlyDefault) {
            self.point_to_vrfs(selection);
        }
        self.advise(advice);
    }

    fn point_to_vrfs(&mut self, &Selection { node, selector, .. }: &Selection) {
        let vrfs = node.links.iter().filter(|link| link.is_vrf());
        let names: Vec<String> = vrfs.map(|vrf| vrf.name.clone()).collect();
        if names.is_empty() {
            return;
        }
        self.seen.push(format!(
            "the routes of VRF {} count only where a route or a rule leads there",
            listing(names)
        ));
        for address in &node.addresses {
            if let Some(ip) = selector.spec.route_to
                && address.subnet().contains(&ip)
                && let Some(link) = node.link(address.link).filter(|link| link.vrf.is_some())
                && !ip.is_loopback()
            {
                self.advise(format!(
                    "--nic {}, which has {} in a VRF",
                    link.name, address.net
                ));
            }
        }
    }

    fn tie(&mut self, selection: &Selection) {
        let best = selection.best();
        self.headline = format!(
            "{} addresses fit {} equally well",
            best.len(),
            selection.selector
        );
        self.list(selection, &best);
        self.suggest_no_slaac(selection);
        self.advise(
            "--cidr with the network you mean, or --exclude with the address or link you do not",
        );
    }

    fn suggest_no_slaac(&mut self, selection: &Selection) {
        let mut selector = selection.selector.clone();
        selector.spec.no_slaac = true;
        if let Some(winner) = select(selection.node, &selector).winner() {
            let ip = winner.address.ip();
            self.advise(format!(
                "--no-slaac, if {ip} is the node's own address, as one from DHCPv6 is"
            ));
        }
    }

    fn no_link(&mut self, selection: &Selection) {
        let links = &selection.node.links;
        let mut shown: Vec<&Link> = links.iter().filter(|link| !link.is_plumbing()).collect();
        if shown.is_empty() {
            shown = links.iter().collect();
        }
        let names =
            shown.iter().map(
                |link| match (selection.selector.spec.mac.as_slice(), &link.mac) {
                    ([_, ..], Some(mac)) => format!("{} ({mac})", link.name),
                    _ => link.name.clone(),
                },
            );
        self.seen
            .push(format!("no link matches; this node has {}", listing(names)));
        let wanted = &selection.selector.spec.mac;
        let has_lost_it = |link: &&Link| {
            link.permanent_mac
                .as_ref()
                .is_some_and(|mac| wanted.contains(mac))
                && link.mac != link.permanent_mac
        };
        if let Some(link) = links.iter().find(has_lost_it) {
            self.seen.push(format!(
                "that is the permanent MAC of {}, which has another now",
                link.name
            ));
            if !self.point_upwards(selection, link) {
                self.advise(format!("--nic {}", link.name));
            }
            return;
        }
        for wanted in selection.selector.spec.nic.iter().filter_map(Name::exact) {
            if let Some(similar) = nearest(wanted, links.iter().flat_map(Link::names)) {
                self.advise(format!("did you mean {similar}?"));
            }
        }
        self.advise("where names differ between nodes, list them (--nic A,B) or select by --cidr; --wait if the link comes late");
    }

    fn no_address(&mut self, selection: &Selection) {
        let selector = selection.selector;
        if selector.names_links() {
            for link in selection.links.iter().take(4) {
                self.describe_link(selection, link);
            }
        }
        let near: Vec<&Candidate> = selection
            .candidates
            .iter()
            .filter(|candidate| is_near_miss(candidate, selector.names_links()))
            .collect();
        self.list(selection, &near);
        if near
            .iter()
            .any(|candidate| candidate.verdict == Verdict::Vip)
        {
            self.suggest_no_slaac(selection);
        }
        let unusable = near
            .iter()
            .filter(|candidate| !candidate.verdict.is_usable());
        for candidate in unusable.take(MOST_CANDIDATES) {
            self.advise(advice(candidate));
        }
        if self.seen.is_empty() {
            self.seen
                .push(format!("no NIC has an {} address", selector.family));
        }
        if self.advice.is_empty() {
            self.advise("--wait if a DHCP lease comes late; else check the node with `ip addr`");
        }
    }

    fn describe_link(&mut self, selection: &Selection, link: &Link) {
        let own = selection
            .candidates
            .iter()
            .filter(|candidate| candidate.link.index == link.index);
        let best = own.map(|candidate| candidate.verdict).min();
        if best.is_none_or(|best| best == Verdict::OtherFamily) {
            let fault = link
                .state
                .fault()
                .map(|fault| format!("{fault} and "))
                .unwrap_or_default();
            self.seen.push(format!(
                "{} {fault}has no {} address",
                link.name, selection.selector.family
            ));
        }
        if best.is_none_or(|best| best >= Verdict::LinkLocal) || link.master.is_some() {
            self.point_upwards(selection, link);
        }
        if link.state != LinkState::Up {
            self.advise(LINK_ADVICE);
        }
    }

    /// Names the links that hold this one's addresses, and returns whether there are any.
    fn point_upwards(&mut self, selection: &Selection, link: &Link) -> bool {
        let node = selection.node;
        let master = link
            .master
            .and_then(|index| node.link(index))
            .filter(|master| !master.is_vrf());
        if let Some(master) = master {
            self.seen
                .push(format!("{} is enslaved to {}", link.name, master.name));
        }
        let holders = stack::holders(node, selection.selector, link);
        for holder in &holders {
            let place = if link.is_vrf() {
                "is in that VRF"
            } else {
                "runs over that link"
            };
            self.advise(format!(
                "--nic {}, which {place} and has an address",
                holder.name
            ));
        }
        if holders.is_empty()
            && let Some(master) = master
        {
            self.advise(format!(
                "--nic {}: a bridge or bond holds the addresses of its members",
                master.name
            ));
        }
        master.is_some() || !holders.is_empty()
    }
}

/// Whether the user may have meant this candidate, which is not usable.
fn is_near_miss(candidate: &Candidate, link_was_named: bool) -> bool {
    match candidate.verdict {
        // Every link has an IPv6 link-local address, so those say nothing.
        Verdict::OtherFamily => {
            link_was_named
                && !matches!(candidate.address.ip(), IpAddr::V6(ip) if ip.is_unicast_link_local())
        }
        Verdict::OutsideCidr => link_was_named || !candidate.link.is_plumbing(),
        _ => true,
    }
}

const LINK_ADVICE: &str = "bring the link up and check its cable; --wait if it comes up late";

fn advice(candidate: &Candidate) -> String {
    let ip = candidate.address.ip();
    match candidate.verdict {
        Verdict::OtherFamily => format!(
            "--family {} for the other family",
            if ip.is_ipv4() { 4 } else { 6 }
        ),
        Verdict::Plumbing => format!("--nic {} if you do mean that link", candidate.link.name),
        Verdict::NotForGateway => {
            "--nic or --cidr for the link that holds the node's own address".into()
        }
        Verdict::Slaac => "--wait for the DHCPv6 lease, or leave out --no-slaac".into(),
        Verdict::VrfLoopback => "--nic with a member of the VRF".into(),
        Verdict::Vip
        | Verdict::Stranded
        | Verdict::Vrrp
        | Verdict::LinkLocal
        | Verdict::HostScope
        | Verdict::Masquerade => {
            format!("--wait for the node's own address, or --cidr {ip} if you do mean this one")
        }
        Verdict::LinkUnusable => LINK_ADVICE.into(),
        Verdict::Tentative => "--wait, until duplicate address detection ends".into(),
        Verdict::DadFailed => format!("find the other machine that uses {ip}"),
        Verdict::Excluded => "a narrower --exclude".into(),
        _ => "check --cidr against the addresses above; --wait if a DHCP lease comes late".into(),
    }
}

fn lacks_host_network(node: &Node, surroundings: &Surroundings) -> bool {
    if surroundings.in_pod
        && let Some(host_ip) = surroundings.host_ip
    {
        return node.addresses.iter().all(|address| address.ip() != host_ip);
    }

    let mut live = node
        .links
        .iter()
        .filter(|link| link.state == LinkState::Up && !link.loopback);
    live.clone()
        .any(|link| link.name == "eth0" && (link.leads_elsewhere || surroundings.in_pod))
        && live.all(|link| link.name == "eth0" || is_from_multus(&link.name))
}

/// Multus names a pod's further links net1, net2 and so on.
fn is_from_multus(name: &str) -> bool {
    name.strip_prefix("net")
        .is_some_and(|number| number.parse::<u8>().is_ok())
}
