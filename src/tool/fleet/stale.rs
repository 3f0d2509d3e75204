//! Each pod's addresses against what a survey with the same selector gives on its node.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::time::SystemTime;

use super::holder::{Holder, NicAddress};
use super::pod::LivePod;
use super::reading::{Freshness, SurveyReading};
use super::row::State;
use crate::base::wording::listing;
use crate::tool::k8s::kubectl;

/// A node's name, and a selector.
type Group = (Option<String>, String);

fn group_of(pod: &LivePod) -> Option<Group> {
    Some((pod.row.node.clone(), pod.node_selector.clone()?))
}

/// The best reading for each node and selector.
pub struct Surveys(HashMap<Group, SurveyReading>);

impl Surveys {
    pub fn among<'p>(pods: impl Iterator<Item = &'p LivePod>) -> Self {
        let mut all: HashMap<Group, Vec<&SurveyReading>> = HashMap::new();
        for pod in pods {
            if let Some((reading, group)) = pod.reading.as_ref().zip(group_of(pod)) {
                all.entry(group).or_default().push(reading);
            }
        }
        Self(
            all.into_iter()
                .filter_map(|(group, readings)| Some((group, best(&readings)?)))
                .collect(),
        )
    }

    /// The reading that a pod can be held against. A survey that has looked once judges only what is older.
    pub fn for_pod(&self, pod: &LivePod) -> Option<&SurveyReading> {
        let reading = self.0.get(&group_of(pod)?)?;
        let is_newer = |holder: &Holder| holder.since > reading.since;
        let is_too_old = reading.freshness == Freshness::Once && pod.holders.iter().any(is_newer);
        if is_too_old {
            return None;
        }
        Some(reading)
    }
}

/// Surveys that are both current and still disagree give none.
fn best(readings: &[&SurveyReading]) -> Option<SurveyReading> {
    let ip = |reading: &SurveyReading| reading.answer.as_ref().ok().map(|address| address.ip);
    let mut current = readings
        .iter()
        .copied()
        .filter(|one| one.freshness == Freshness::Current);
    // The one that has watched longest can vouch for most.
    let Some(longest) = current.clone().min_by_key(|one| one.since) else {
        return readings
            .iter()
            .copied()
            .max_by_key(|one| one.since)
            .cloned();
    };
    if current.any(|other| ip(other) != ip(longest)) {
        return None;
    }
    Some(longest.clone())
}

/// Whether only its log can show what a holder has.
pub fn needs_log(holder: &Holder, survey: Option<&SurveyReading>) -> bool {
    let Some(start) = &holder.start else {
        return false;
    };
    match &holder.address {
        None => true,
        // The node may have changed between the init container's report and this start.
        Some(reported) => {
            start.is_late
                && survey.is_some_and(|survey| survey.has_changed || !survey.gives(reported))
        }
    }
}

/// Settles each pod's address and state. Returns the number of pods that had no survey to be compared with.
pub fn mark(pods: &mut [LivePod], surveys: &Surveys, now: Option<SystemTime>) -> usize {
    let mut uncompared = 0;
    for pod in pods.iter_mut().filter(|pod| !pod.holders.is_empty()) {
        let survey = surveys.for_pod(pod);
        settle_waiting(pod, now);
        show_proven_address(pod, survey);
        match survey {
            Some(survey) => compare(pod, survey),
            None => uncompared += usize::from(pod.node_selector.is_some() && !pod.is_survey),
        }
    }
    mark_disagreement(pods, surveys);
    uncompared
}

/// A container that waits for an address holds none.
fn settle_waiting(pod: &mut LivePod, now: Option<SystemTime>) {
    pod.holders.retain(|holder| {
        let waiting = holder
            .start
            .as_ref()
            .and_then(|start| start.waiting.as_ref());
        let Some(waiting) =
            waiting.filter(|waiting| waiting.until.is_none_or(|until| now < Some(until)))
        else {
            return true;
        };
        pod.row.set(State::Waiting.because(&waiting.detail));
        false
    });
    if pod.row.state == State::Waiting {
        pod.row.show(None);
    }
}

fn show_proven_address(pod: &mut LivePod, survey: Option<&SurveyReading>) {
    for holder in pod
        .holders
        .iter_mut()
        .filter(|holder| holder.address.is_none())
    {
        holder.address = survey
            .and_then(|survey| survey.vouches_for(holder.since))
            .cloned();
    }
    if pod.row.state == State::Waiting {
        return;
    }
    let proven: Option<Vec<&NicAddress>> = pod
        .holders
        .iter()
        .map(|holder| holder.address.as_ref())
        .collect();
    pod.row
        .show(proven.as_ref().and_then(|all| all.first().copied()));
    // The init container's files are no proof for a container that is older than they are.
    let has_starts = pod.holders.iter().any(|holder| holder.start.is_some());
    match pod.row.state {
        State::Unreported if proven.is_some() => pod.row.set(State::Ok.into()),
        State::Restarted if proven.is_some() && has_starts => pod.row.set(State::Restarted.into()),
        State::Restarted => pod.row.show(None),
        _ => {}
    }
}

fn compare(pod: &mut LivePod, survey: &SurveyReading) {
    let mut held = pod
        .holders
        .iter()
        .filter_map(|holder| holder.address.as_ref());
    if let Some(other) = held.find(|address| !survey.gives(address)) {
        pod.row.show(Some(other));
        mark_other_address(pod, survey);
        return;
    }
    let has_unproven = pod.holders.iter().any(|holder| holder.address.is_none());
    let had_another = pod
        .first_address
        .as_ref()
        .is_some_and(|first| !survey.gives(first));
    if has_unproven && (had_another || survey.has_changed || survey.answer.is_err()) {
        let (on_node, replace) = (what_the_node_has(survey), replacement_command(pod));
        pod.row.set(State::Unknown.because(format!(
            "{on_node}, and a container may have an earlier one; `podinit status --live` reads its log, and if that is gone, run `{replace}`"
        )));
    }
}

/// Marks a pod that holds an address which the survey does not give.
fn mark_other_address(pod: &mut LivePod, survey: &SurveyReading) {
    let on_node = what_the_node_has(survey);
    let verdict = match &survey.answer {
        _ if survey.freshness == Freshness::Lapsed => State::Unknown.because(format!(
            "its survey is not ready, and last said that {on_node}"
        )),
        Ok(_) => State::Stale.because(format!("{on_node}; run `{}`", replacement_command(pod))),
        Err(_) => State::Stale.because(format!("{on_node}; mend the node")),
    };
    pod.row.set(verdict);
    if pod.row.state == State::Stale {
        pod.row.node_address = survey.answer.as_ref().ok().map(|address| address.ip);
    }
}

fn what_the_node_has(survey: &SurveyReading) -> String {
    match &survey.answer {
        Ok(address) => format!("the node has {} now", address.ip),
        Err(reason) => format!("the node has no address now ({reason})"),
    }
}

/// Where no survey decides, the addresses of one node and selector must at least be the same.
fn mark_disagreement(pods: &mut [LivePod], surveys: &Surveys) {
    let held = |pod: &LivePod| -> Vec<IpAddr> {
        let of_survey = pod
            .reading
            .iter()
            .filter(|one| one.freshness == Freshness::Current)
            .filter_map(|one| one.answer.as_ref().ok());
        let of_holders = pod
            .holders
            .iter()
            .filter_map(|holder| holder.address.as_ref());
        of_survey
            .chain(of_holders)
            .map(|address| address.ip)
            .collect()
    };
    let mut groups: HashMap<Group, Vec<&mut LivePod>> = HashMap::new();
    for pod in pods
        .iter_mut()
        .filter(|pod| pod.row.state != State::Stale && !held(pod).is_empty())
    {
        let is_decided = surveys
            .for_pod(pod)
            .is_some_and(|survey| survey.freshness != Freshness::Once);
        if !is_decided && let Some(group) = group_of(pod) {
            groups.entry(group).or_default().push(pod);
        }
    }
    for group in groups.into_values() {
        let addresses: BTreeSet<IpAddr> = group.iter().flat_map(|pod| held(pod)).collect();
        if addresses.len() == 1 {
            continue;
        }
        let all = listing(addresses.iter().map(ToString::to_string));
        for pod in group {
            pod.row.set(State::Unknown.because(format!(
                "the pods of its node hold {all}; a new survey shows which is right"
            )));
        }
    }
}

fn replacement_command(pod: &LivePod) -> String {
    let on_pod = |verb| kubectl(&format!("{verb} pod {}", pod.row.pod), &pod.row.namespace);
    if pod.maker.is_some() {
        on_pod("delete")
    } else {
        on_pod("get") + " -o yaml | kubectl replace --force -f -"
    }
}
