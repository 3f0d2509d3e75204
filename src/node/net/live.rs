//! A look-up on the Linux kernel, which may wait for its answer.

use std::net::IpAddr;

use super::explain::explain;
use super::lookup::{Answer, Finder, Want, chosen};
use super::netlink::{Kernel, Monitor, ReadError};
use super::nic::Nic;
use super::refusal::{Surroundings, awaited};
use super::select::select;
use super::selector::{RouteQuery, Selector};
use crate::base::diagnostic::{Context, Result, bail};

impl Finder {
    pub(super) fn find_live(&self, selector: &Selector, want: Want) -> Result<Answer> {
        let mut monitor = if self.time_left().is_zero() {
            Monitor::once(selector)?
        } else {
            Monitor::subscribed(selector)?
        };
        let mut answer = self.wait_for_answer(&mut monitor, selector, want)?;
        if answer.nics.is_err() || self.explains {
            self.add_whole_node(&mut answer, &mut monitor, selector, want)?;
        }
        if !self.wait.is_zero() {
            let waited = humantime::format_duration(self.wait);
            answer.nics = answer
                .nics
                .with_context(|| format!("timed out after {waited}"));
        }
        Ok(answer)
    }

    fn wait_for_answer(
        &self,
        monitor: &mut Monitor,
        selector: &Selector,
        want: Want,
    ) -> Result<Answer> {
        let mut has_announced = false;
        while !self.time_left().is_zero() {
            let awaits = match monitor.read() {
                Ok(node) => {
                    let selection = select(node, selector);
                    if selection.rival.is_none() && chosen(&selection, want).is_some() {
                        return Ok(self.answer(&selection, want, &Surroundings::default()));
                    }
                    awaited(&selection)
                }
                Err(ReadError::Unsteady) => "the addresses that fit keep changing".into(),
                Err(ReadError::Failed(error)) => return Err(error),
            };
            if !has_announced {
                let wait = humantime::format_duration(self.wait);
                (self.announce)(&format!("waiting up to {wait} for {selector} ({awaits})"));
                has_announced = true;
            }
            Monitor::wait(&mut [monitor], self.time_left(), None)?;
        }
        let selection = select(monitor.read_last()?, selector);
        Ok(self.answer(&selection, want, &Surroundings::default()))
    }

    /// A refusal names near misses, and `--explain` every candidate. A narrowed reading lacks those.
    fn add_whole_node(
        &self,
        answer: &mut Answer,
        monitor: &mut Monitor,
        selector: &Selector,
        want: Want,
    ) -> Result<()> {
        let node = monitor.kernel.whole_node(selector)?;
        let selection = select(&node, selector);
        if self.explains {
            answer.explanation = explain(&selection);
        }
        // The reading of the whole node may have skipped an address, so it never turns a refusal into an answer.
        if answer.nics.is_err() && chosen(&selection, want).is_none() {
            answer.nics = self.answer(&selection, want, &surroundings()).nics;
            // Only the whole node has the addresses of the other family.
            answer.nothing_fits |= selection.has_only_other_family();
        }
        Ok(())
    }
}

fn surroundings() -> Surroundings {
    Surroundings {
        in_pod: std::env::var_os("KUBERNETES_SERVICE_HOST").is_some(),
        // The first is there where `patch` has copied a container's variables, which may have another HOST_IP.
        host_ip: ["PODINIT_POD_HOST_IP", "HOST_IP"]
            .iter()
            .find_map(|name| std::env::var(name).ok()?.parse().ok()),
    }
}

pub(super) fn gateway(selector: &Selector, nic: &Nic) -> Result<Option<IpAddr>> {
    let mut kernel = Kernel::open()?;
    let link = kernel.link_named(&nic.name)?.map(|link| link.index);
    for query in selector.route.into_iter().chain([RouteQuery::Default]) {
        let mut hops = Vec::new();
        for route in kernel.routes(&Selector {
            route: Some(query),
            ..selector.clone()
        })? {
            let own = route.hops.iter().filter(|hop| Some(hop.link) == link);
            hops.extend(own.filter_map(|hop| Some((route.metric, hop.gateway?))));
        }
        hops.sort();
        hops.dedup();
        match hops[..] {
            [(best, first), (metric, second), ..] if metric == best => {
                bail!(
                    "{} has two gateways that are equally good, {first} and {second}; name the one that you want",
                    nic.name
                )
            }
            [(_, gateway), ..] => return Ok(Some(gateway)),
            [] => {}
        }
    }
    Ok(None)
}
