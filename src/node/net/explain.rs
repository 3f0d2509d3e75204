//! Why each candidate won or lost, in words.

use super::select::{Candidate, Rival, Selection, Verdict};

/// What became of the candidates that lost to no usable one.
pub fn fate_of_best(selection: &Selection) -> &'static str {
    if selection.winner().is_some() {
        "chosen"
    } else if selection.rival == Some(Rival::WouldWin) {
        "not chosen: a tentative address would win over it"
    } else {
        "tied: nothing sets it apart"
    }
}

fn reason(candidate: &Candidate, fate_of_best: &str) -> String {
    match candidate.verdict {
        Verdict::Best => fate_of_best,
        Verdict::Alias => "lost: it has an alias label",
        Verdict::Secondary => "lost: secondary",
        Verdict::Temporary => "lost: temporary",
        Verdict::Deprecated => "lost: deprecated",
        Verdict::Floating => "lost: a floating address beside the link's lease",
        Verdict::LinkScope => "lost: link scope",
        Verdict::Loopback => "lost: a loopback address",
        Verdict::OffGateway => "lost: not in the subnet of the route's next hop",
        Verdict::NotRouteSource => "lost: the route names another source",
        Verdict::Excluded => "excluded by --exclude",
        Verdict::Slaac => "taken away by --no-slaac",
        Verdict::LinkUnusable => {
            return format!(
                "unusable: the link {}",
                candidate.link.state.fault().unwrap_or_default()
            );
        }
        Verdict::DadFailed => "unusable: it failed duplicate address detection",
        Verdict::Tentative => "unusable: tentative, duplicate address detection has not ended",
        Verdict::Vip => {
            "unusable: a VIP (a permanent host address inside another address's subnet)"
        }
        Verdict::Stranded => {
            "unusable: a VIP (a permanent /32 on a NIC through which no route leads)"
        }
        Verdict::Vrrp => "unusable: a VIP (its link has the MAC of a VRRP router)",
        Verdict::VrfLoopback => "unusable: a VRF's own loopback address",
        Verdict::NotForGateway => {
            "unusable: link scope, which the kernel never sends from through a gateway"
        }
        Verdict::HostScope => "unusable: host scope",
        Verdict::Masquerade => "unusable: in OVN's masquerade range, the same on every node",
        Verdict::LinkLocal => "unusable: link-local",
        Verdict::Plumbing => "skipped: loopback or cluster plumbing",
        Verdict::OutsideCidr => "outside --cidr",
        Verdict::OtherFamily => "the other address family",
    }
    .into()
}

pub fn describe(candidate: &Candidate, fate_of_best: &str) -> String {
    let Candidate {
        link, address, vrf, ..
    } = candidate;
    let vrf = vrf.map(|vrf| format!(" in VRF {}", vrf.name));
    format!(
        "{} on {}{}: {}",
        address.net,
        address.alias(link).unwrap_or(&link.name),
        vrf.unwrap_or_default(),
        reason(candidate, fate_of_best)
    )
}

/// Every candidate of the wanted family and why it won or lost, a line each.
pub fn explain(selection: &Selection) -> Vec<String> {
    let fate = fate_of_best(selection);
    let candidates = selection
        .candidates
        .iter()
        .filter(|candidate| candidate.verdict != Verdict::OtherFamily);
    let note = selection
        .winner()
        .and_then(|winner| winner.nic().vrf_note());
    candidates
        .map(|candidate| describe(candidate, fate))
        .chain(note)
        .collect()
}
