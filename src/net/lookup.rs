//! Answering a selector from the kernel or a saved file, waiting where that was asked for.

use std::path::Path;
use std::time::Duration;

use super::explain::{Refusal, Surroundings};
use super::nic::Nic;
use super::node::Node;
use super::select::{Selection, select};
use super::selector::Selector;
use super::{explain, saved};
use crate::diagnostic::{Context, Result, bail_usage};
use crate::input;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Want {
    One,
    /// Every usable address, ties included.
    All,
}

pub struct Answer {
    /// At least one address, best first; or why there is none.
    pub nics: Result<Vec<Nic>>,
    /// The verdict on every candidate, if the finder explains.
    pub explanation: Vec<String>,
}

/// Makes look-ups. All of one finder's look-ups share its deadline.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Finder {
    saved: Option<Node>,
    started: std::time::Instant,
    wait: Duration,
    /// Told once per look-up what is awaited.
    announce: fn(&str),
    explains: bool,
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
                    "saved `ip -j addr` output holds no routes; with --from, select by --nic, --mac or --cidr"
                )
            }
            Some(node) => Ok(self.answer(&select(node, selector), want, &Surroundings::default())),
            None => self.find_live(selector, want),
        }
    }

    fn answer(&self, selection: &Selection, want: Want, surroundings: &Surroundings) -> Answer {
        let nics = chosen(selection, want)
            .ok_or_else(|| Refusal::of(selection, surroundings).into_diagnostic());
        Answer {
            nics,
            explanation: if self.explains {
                explain(selection)
            } else {
                Vec::new()
            },
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn find_live(&self, selector: &Selector, want: Want) -> Result<Answer> {
        if selector.route.is_some() || selector.spec.mac.is_some() || !self.wait.is_zero() {
            crate::diagnostic::bail!(
                "--mac, --default-route, --route-to and --wait need Linux; here, select by --nic or --cidr"
            );
        }
        Ok(self.answer(
            &select(&super::portable::read()?, selector),
            want,
            &Surroundings::default(),
        ))
    }

    #[cfg(target_os = "linux")]
    fn find_live(&self, selector: &Selector, want: Want) -> Result<Answer> {
        use super::netlink::{Events, Kernel};

        let surroundings = || Surroundings {
            in_pod: std::env::var_os("KUBERNETES_SERVICE_HOST").is_some(),
            host_ip: std::env::var("HOST_IP").ok().and_then(|ip| ip.parse().ok()),
        };
        let mut kernel = Kernel::open()?;
        // Subscribed before the first look, so that no change can fall between the two.
        let events = if self.wait.is_zero() {
            None
        } else {
            Some(Events::subscribe(selector.route.is_some())?)
        };
        let mut announced = false;
        loop {
            let left = self.wait.saturating_sub(self.started.elapsed());
            let named = kernel.read_named(selector)?;
            let selection = named.as_ref().map(|node| select(node, selector));
            if let Some(selection) = selection
                .as_ref()
                .filter(|selection| chosen(selection, want).is_some() && selection.rival.is_none())
            {
                return Ok(self.answer(selection, want, &Surroundings::default()));
            }
            // A message needs the whole node, for its near misses.
            if named.is_none() || !announced || left.is_zero() {
                let node = kernel.read_for(selector)?;
                let selection = select(&node, selector);
                if chosen(&selection, want).is_some() && selection.rival.is_none() || left.is_zero()
                {
                    let mut answer = self.answer(&selection, want, &surroundings());
                    if events.is_some() {
                        let waited = humantime::format_duration(self.wait);
                        answer.nics = answer
                            .nics
                            .with_context(|| format!("timed out after {waited}"));
                    }
                    return Ok(answer);
                }
                if !announced {
                    let seen = Refusal::of(&selection, &surroundings())
                        .seen
                        .into_iter()
                        .next()
                        .unwrap_or_default();
                    let wait = humantime::format_duration(self.wait);
                    (self.announce)(&format!("waiting up to {wait} for {selector} ({seen})"));
                    announced = true;
                }
            }
            if let Some(events) = &events {
                events.wait(self.wait.saturating_sub(self.started.elapsed()))?;
            }
        }
    }
}

fn chosen(selection: &Selection, want: Want) -> Option<Vec<Nic>> {
    let nics: Vec<Nic> = match want {
        Want::One => selection
            .winner()
            .iter()
            .map(|winner| winner.nic())
            .collect(),
        Want::All => selection
            .usable()
            .iter()
            .map(|candidate| candidate.nic())
            .collect(),
    };
    (!nics.is_empty()).then_some(nics)
}
