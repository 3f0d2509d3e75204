//! Each pod's address against what the same selector has given on its node since.

use std::collections::HashMap;

use super::look_up::{Answer, History, Holder, LookUp};
use super::pod::LivePod;
use super::row::{Row, State};
use crate::tool::k8s::kubectl;

/// What is known of one selector on one node.
#[derive(Default)]
struct Evidence<'a> {
    survey: Option<&'a History>,
    /// The latest look-up of any pod.
    newest: Option<&'a Answer>,
}

impl<'a> Evidence<'a> {
    fn add(&mut self, look_up: &'a LookUp) {
        let answer = match &look_up.holder {
            Holder::Watcher(None) | Holder::Mounted(_) => return,
            Holder::Watcher(Some(history)) => {
                self.survey = Some(history);
                &history.now
            }
            Holder::File(first) | Holder::Exec { first, .. } => first,
        };
        if self.newest.is_none_or(|newest| newest.at < answer.at) {
            self.newest = Some(answer);
        }
    }

    /// The answer that has replaced `held`. A survey takes seconds to report, so a newer look-up can overrule it.
    fn successor(&self, held: &Answer) -> Option<&'a Answer> {
        let newest = self.newest?;
        let latest = self.survey.map_or(newest, |survey| &survey.now);
        let differs = latest.address != held.address && newest.address != held.address;
        (differs && latest.at > held.at).then_some(latest)
    }
}

pub fn mark(pods: &mut [LivePod]) {
    let mut evidence: HashMap<_, Evidence> = HashMap::new();
    let mut rows = Vec::new();
    for LivePod {
        row,
        look_up,
        is_current,
        maker,
        ..
    } in pods
    {
        let Some(look_up) = look_up else { continue };
        let key = (row.node.clone(), &look_up.selector);
        let known = evidence.entry(key.clone()).or_default();
        if *is_current {
            known.add(look_up);
        }
        rows.push((row, &*look_up, key, maker.is_some()));
    }
    for (row, look_up, key, has_owner) in rows {
        let evidence = &evidence[&key];
        if let Some(held) = held(row, look_up, evidence.survey)
            && let Some(now) = evidence.successor(&held)
        {
            row.detail = Some(format!(
                "the node has {} now; run `{}`",
                now.address,
                replacement(row, has_owner)
            ));
            (row.state, row.address, row.nic) = (State::Stale, Some(held.address), Some(held.nic));
            row.node_address = Some(now.address);
        }
    }
}

/// The oldest answer that the pod holds, if that is known. It corrects the row where `survey` proves what a start found.
fn held(row: &mut Row, look_up: &LookUp, survey: Option<&History>) -> Option<Answer> {
    let (first, started, has_files) = match &look_up.holder {
        Holder::File(first) => return Some(first.clone()),
        Holder::Watcher(_) => return None,
        &Holder::Mounted(at) => {
            let found = survey?.found_at(at)?.clone();
            (row.address, row.nic) = (Some(found.address), Some(found.nic.clone()));
            (row.state, row.detail) = (State::Ok, None);
            return Some(Answer { at, ..found });
        }
        Holder::Exec {
            first,
            started,
            has_files,
        } => (first.clone(), *started, *has_files),
    };
    let own = started.and_then(|at| {
        if row.state != State::Restarted {
            return Some(Answer {
                at,
                ..first.clone()
            });
        }
        let survey = survey?;
        if at >= survey.now.at {
            (row.address, row.nic, row.detail) =
                (Some(survey.now.address), Some(survey.now.nic.clone()), None);
            return Some(Answer {
                at,
                ..survey.now.clone()
            });
        }
        // It started under the survey's earlier answer, or between two look-ups that gave that.
        let before = survey.before.clone()?;
        (at >= before.at || before.address == first.address).then_some(Answer { at, ..before })
    });
    if has_files { Some(first) } else { own }
}

fn replacement(row: &Row, has_owner: bool) -> String {
    let on_pod = |verb| kubectl(&format!("{verb} pod {}", row.pod), &row.namespace);
    if has_owner {
        on_pod("delete")
    } else {
        on_pod("get") + " -o yaml | kubectl replace --force -f -"
    }
}
