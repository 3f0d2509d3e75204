//! Each pod's addresses against what a survey with the same selector gives on its node.

use std::collections::{BTreeSet, HashMap};

use super::look_up::{Answer, History, Holder, LookUp};
use super::pod::LivePod;
use super::row::{Row, State};
use crate::base::wording::listing;
use crate::tool::k8s::kubectl;

struct Member<'p> {
    row: &'p mut Row,
    look_up: &'p LookUp,
    is_survey: bool,
    has_owner: bool,
}

/// Returns the number of pods that had no survey to be compared with.
pub fn mark(pods: &mut [LivePod]) -> usize {
    let mut groups: HashMap<_, Vec<Member>> = HashMap::new();
    for pod in pods {
        if let Some(look_up) = &pod.look_up {
            let group = groups
                .entry((pod.row.node.clone(), &look_up.selector))
                .or_default();
            group.push(Member {
                row: &mut pod.row,
                look_up,
                is_survey: pod.is_survey,
                has_owner: pod.maker.is_some(),
            });
        }
    }
    groups.into_values().map(mark_group).sum()
}

/// For the pods of one node and one selector.
fn mark_group(mut group: Vec<Member>) -> usize {
    let staying = Vec::from_iter(group.iter().filter_map(|one| one.look_up.history.as_ref()));
    let survey = staying.first().copied().filter(|first| {
        staying
            .iter()
            .all(|other| other.now.address == first.now.address)
    });
    // A survey that does not stay has looked once, and knows nothing of what came after.
    let once = group
        .iter()
        .filter(|one| one.is_survey && staying.is_empty());
    let once = once
        .filter_map(|one| one.look_up.report.as_ref())
        .max_by_key(|answer| answer.at);
    let mut uncompared = 0;
    for member in group.iter_mut().filter(|one| one.look_up.history.is_none()) {
        let is_later = |once: &&Answer| {
            member
                .look_up
                .report
                .as_ref()
                .is_some_and(|own| own.at <= once.at)
        };
        match survey.map(|survey| &survey.now).or(once.filter(is_later)) {
            Some(now) => member.compare(now, survey),
            None => uncompared += usize::from(!member.is_survey),
        }
    }
    if survey.is_none() {
        mark_disagreement(&mut group);
    }
    uncompared
}

fn mark_disagreement(group: &mut [Member]) {
    let known = |one: &Member| {
        let now = one.look_up.history.as_ref().map(|history| &history.now);
        let answer = now.or(one.look_up.held(None).into_iter().flatten().next());
        Some(answer?.address).filter(|_| one.row.state != State::Stale)
    };
    let addresses = BTreeSet::from_iter(group.iter().filter_map(known));
    for member in group
        .iter_mut()
        .filter(|one| addresses.len() > 1 && known(one).is_some())
    {
        let all = listing(addresses.iter().map(ToString::to_string));
        member.row.mark(
            State::Unknown,
            format!("the pods of its node hold {all}; a new survey shows which is right"),
        );
    }
}

impl Member<'_> {
    fn compare(&mut self, now: &Answer, survey: Option<&History>) {
        let held = self.look_up.held(survey);
        let remedy = format!(
            "the node has {} now; run `{}`",
            now.address,
            self.replacement()
        );
        if let Some(old) = held.iter().flatten().find(|one| one.address != now.address) {
            self.row.show(old);
            self.row.mark(State::Stale, remedy);
            self.row.node_address = Some(now.address);
        } else if held.iter().any(Option::is_none) {
            if self.may_be_old(now, survey) {
                self.row.mark(
                    State::Unknown,
                    format!("a container may have an earlier address, as its log shows; {remedy}"),
                );
            }
        } else if !held.is_empty() {
            self.row.show(now);
            match self.row.state {
                State::Unreported => (self.row.state, self.row.detail) = (State::Ok, None),
                State::Restarted => self.row.detail = None,
                _ => {}
            }
        }
    }

    /// Whether its last known address is another, or it is older than all that a survey with a change has seen.
    fn may_be_old(&self, now: &Answer, survey: Option<&History>) -> bool {
        let before = survey.and_then(|survey| survey.before.as_ref());
        let is_older = |holder: &Holder| matches!((holder, before), (&Holder::OwnStart(started), Some(before)) if started < before.at);
        match &self.look_up.report {
            Some(report) => report.address != now.address,
            None => self.look_up.holders.iter().any(is_older),
        }
    }

    fn replacement(&self) -> String {
        let on_pod = |verb| kubectl(&format!("{verb} pod {}", self.row.pod), &self.row.namespace);
        if self.has_owner {
            on_pod("delete")
        } else {
            on_pod("get") + " -o yaml | kubectl replace --force -f -"
        }
    }
}
