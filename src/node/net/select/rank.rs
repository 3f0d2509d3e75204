//! The rules that compare usable addresses with each other.

use std::collections::HashSet;
use std::net::IpAddr;

use super::scope::Scope;
use super::{Candidate, Verdict};

/// Gives each candidate that loses its reason, and sorts them, best first. The strongest rule comes first.
pub fn rank(candidates: &mut [Candidate], scope: &Scope) {
    prefer(candidates, Verdict::NotRouteSource, &|candidate| {
        scope.is_route_source(candidate.address)
    });
    for hop in scope.hops() {
        prefer_gateway_subnet(candidates, hop.link, scope);
    }
    prefer(candidates, Verdict::Loopback, &|candidate| {
        !candidate.address.ip().is_loopback()
    });
    prefer(candidates, Verdict::LinkScope, &|candidate| {
        !candidate.address.has_link_scope()
    });
    demote_floating(candidates);
    prefer(candidates, Verdict::Deprecated, &|candidate| {
        !candidate.address.flags.deprecated
    });
    prefer(candidates, Verdict::Temporary, &|candidate| {
        !candidate.address.flags.temporary
    });
    // A leased secondary beside a static primary may be the node's own address beside a VIP, so they tie.
    demote(
        candidates,
        Verdict::Secondary,
        &is_static_secondary,
        &is_primary,
    );
    demote(
        candidates,
        Verdict::Secondary,
        &is_secondary,
        &is_leased_primary,
    );
    demote(
        candidates,
        Verdict::Alias,
        &has_alias,
        &is_unlabelled_subnet_address,
    );

    // Past the verdict, the order only keeps output stable, and names the real NIC of a shared address.
    candidates.sort_unstable_by_key(
        |&Candidate {
             link,
             address,
             verdict,
             ..
         }| {
            (
                verdict,
                address.ip(),
                !scope.is_on_route(link),
                link.vrf.is_some(),
                address.is_host(),
                &link.name,
            )
        },
    );
}

type Predicate<'a> = &'a dyn Fn(&Candidate) -> bool;

/// If a `rival` has not lost yet, every `loser` that has not either gets `verdict`.
fn demote(candidates: &mut [Candidate], verdict: Verdict, loser: Predicate, rival: Predicate) {
    if !candidates
        .iter()
        .any(|candidate| candidate.verdict == Verdict::Best && rival(candidate))
    {
        return;
    }
    for candidate in candidates {
        if candidate.verdict == Verdict::Best && loser(candidate) {
            candidate.verdict = verdict;
        }
    }
}

fn prefer(candidates: &mut [Candidate], verdict: Verdict, good: Predicate) {
    demote(candidates, verdict, &|candidate| !good(candidate), good);
}

/// A cloud leases each machine a /32, and its floating addresses are added by hand on the same link.
fn demote_floating(candidates: &mut [Candidate]) {
    let mut links_with_lease = HashSet::new();
    for Candidate {
        link,
        address,
        verdict,
        ..
    } in &*candidates
    {
        if *verdict == Verdict::Best && address.is_host() && address.flags.leased {
            links_with_lease.insert(link.index);
        }
    }
    for Candidate {
        link,
        address,
        verdict,
        ..
    } in candidates
    {
        if *verdict == Verdict::Best
            && address.may_be_vip()
            && links_with_lease.contains(&link.index)
        {
            *verdict = Verdict::Floating;
        }
    }
}

/// The rule compares within one link, so that it never settles a tie between the links of a multipath route.
fn prefer_gateway_subnet(candidates: &mut [Candidate], link: u32, scope: &Scope) {
    let hops = scope.hops().filter(|hop| hop.link == link);
    let neighbours: Vec<IpAddr> = hops.filter_map(|hop| scope.neighbour(hop)).collect();
    demote(
        candidates,
        Verdict::OffGateway,
        &|candidate| candidate.link.index == link && !reaches_any(candidate, &neighbours),
        &|candidate| candidate.link.index == link && reaches_any(candidate, &neighbours),
    );
}

fn reaches_any(candidate: &Candidate, neighbours: &[IpAddr]) -> bool {
    neighbours
        .iter()
        .any(|neighbour| candidate.address.subnet().contains(neighbour))
}

fn is_secondary(candidate: &Candidate) -> bool {
    candidate.address.flags.secondary
}

fn is_static_secondary(candidate: &Candidate) -> bool {
    is_secondary(candidate) && !candidate.address.flags.leased
}

fn is_primary(candidate: &Candidate) -> bool {
    !is_secondary(candidate)
}

fn is_leased_primary(candidate: &Candidate) -> bool {
    is_primary(candidate) && candidate.address.flags.leased
}

fn has_alias(candidate: &Candidate) -> bool {
    candidate.address.alias(candidate.link).is_some()
}

fn is_unlabelled_subnet_address(candidate: &Candidate) -> bool {
    !has_alias(candidate) && !candidate.address.is_host()
}
