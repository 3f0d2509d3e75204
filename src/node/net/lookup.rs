//! Answering a selector from the kernel or a saved file, waiting where that was asked for.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use super::explain::explain;
use super::nic::Nic;
use super::node::{LinkState, Node};
use super::refusal::{Reasons, Surroundings};
use super::saved;
use super::select::{Selection, Verdict, select};
use super::selector::Selector;
use crate::base::diagnostic::{Context, Result, bail, bail_usage};
use crate::base::input;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Want {
    One,
    /// Every usable address, ties included.
    All,
    /// The addresses that a running program may have been given. A tie or a lost carrier has not changed its address.
    InUse,
}

/// A question that was asked, with the addresses that it gave. An optional one may have given none.
#[derive(Clone)]
pub struct LookUp {
    pub selector: Selector,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub want: Want,
    pub nics: Vec<Nic>,
}

impl LookUp {
    pub fn one(selector: &Selector, nic: Nic) -> Self {
        Self {
            selector: selector.clone(),
            want: Want::One,
            nics: vec![nic],
        }
    }
}

pub struct Answer {
    /// At least one address, best first; or why there is none.
    pub nics: Result<Vec<Nic>>,
    /// The verdict on every candidate, if the finder explains.
    pub explanation: Vec<String>,
    /// The node has no such link or address at all, or the link has only an address of the other family.
    pub nothing_fits: bool,
}

/// Makes look-ups. All of one finder's look-ups share its deadline.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Finder {
    saved: Option<Node>,
    started: std::time::Instant,
    pub(super) wait: Duration,
    /// Told once per look-up what is awaited.
    pub(super) announce: fn(&str),
    pub(super) explains: bool,
}

impl Finder {
    pub fn live(wait: Duration, announce: fn(&str)) -> Self {
        Self {
            saved: None,
            started: std::time::Instant::now(),
            wait,
            announce,
            explains: false,
        }
    }

    pub fn saved(path: &Path) -> Result<Self> {
        let node = saved::parse(&input::read_document(path)?.data);
        let node = node.with_context(|| format!("cannot use {}", input::input_name(path)))?;
        Ok(Self {
            saved: Some(node),
            ..Self::live(Duration::ZERO, |_| ())
        })
    }

    /// Whether its answers are to hold the verdict on every candidate.
    pub fn explaining(self, explains: bool) -> Self {
        Self { explains, ..self }
    }

    /// Fails only if the question could not be put; a refusal is an `Answer`.
    pub fn find(&self, selector: &Selector, want: Want) -> Result<Answer> {
        match &self.saved {
            Some(_) if selector.route.is_some() => {
                bail_usage!(
                    "saved `ip -d -j addr` output holds no routes; with --from, select by --nic, --mac or --cidr"
                )
            }
            Some(node) => Ok(self.answer(&select(node, selector), want, &Surroundings::default())),
            None => self.find_live(selector, want),
        }
    }

    /// The next hop on `nic` of the selector's route, or else of the default route.
    pub fn gateway(&self, selector: &Selector, nic: &Nic) -> Result<Option<IpAddr>> {
        #[cfg(target_os = "linux")]
        if self.saved.is_none() {
            return super::live::gateway(selector, nic);
        }
        bail!(
            "the gateway of {nic}, for {selector}, takes the routes of a Linux kernel; saved `ip -d -j addr` output holds no routes"
        )
    }

    #[cfg(target_os = "linux")]
    pub(super) fn time_left(&self) -> Duration {
        self.wait.saturating_sub(self.started.elapsed())
    }

    pub(super) fn answer(
        &self,
        selection: &Selection,
        want: Want,
        surroundings: &Surroundings,
    ) -> Answer {
        let nics = chosen(selection, want)
            .ok_or_else(|| Reasons::new(selection, surroundings).into_diagnostic());
        Answer {
            nics,
            nothing_fits: selection.nothing_fits() || selection.has_only_other_family(),
            explanation: if self.explains {
                explain(selection)
            } else {
                Vec::new()
            },
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn find_live(&self, selector: &Selector, want: Want) -> Result<Answer> {
        if selector.route.is_some() || !selector.spec.mac.is_empty() || !self.wait.is_zero() {
            bail!(
                "--mac, --default-route, --route-to and --wait need Linux; here, select by --nic or --cidr"
            );
        }
        Ok(self.answer(
            &select(&super::portable::read()?, selector),
            want,
            &Surroundings::default(),
        ))
    }
}

pub(super) fn chosen(selection: &Selection, want: Want) -> Option<Vec<Nic>> {
    let candidates = match want {
        Want::One => selection.winner().into_iter().collect(),
        Want::All => selection.usable(),
        Want::InUse => {
            let without_carrier = selection.candidates.iter().filter(|candidate| {
                candidate.verdict == Verdict::LinkUnusable
                    && candidate.link.state != LinkState::Down
                    && !matches!(candidate.address.ip(), IpAddr::V6(ip) if ip.is_unicast_link_local())
            });
            selection
                .best()
                .into_iter()
                .chain(without_carrier)
                .collect()
        }
    };
    let nics: Vec<Nic> = candidates.iter().map(|candidate| candidate.nic()).collect();
    if nics.is_empty() {
        return None;
    }
    Some(nics)
}
