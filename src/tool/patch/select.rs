//! Which workloads of the input each task means.

use std::collections::BTreeMap;

use super::task::{Action, Task};
use crate::base::diagnostic::{Context, Result, failure};
use crate::base::wording::{listing, suggestion};
use crate::node::net::Selector;
use crate::tool::k8s::inside::PodContext;
use crate::tool::k8s::{
    Catalog, Manifest, Object, ObjectPattern, Workload, list_objects, scheduling, workload_kinds,
};
use crate::tool::text::basename;
use crate::tool::wiring::layout::holds_podinit;
use crate::tool::wiring::{Usage, WiringSpec, refuse_typing_slips};

/// Each workload that a task matches, with that task, in the order of the input.
pub fn assign<'m, 't>(
    manifest: &'m Manifest<'m>,
    tasks: &'t [Task],
    warnings: &mut Vec<String>,
) -> Result<Vec<(Object<'m>, &'t Task)>> {
    let workloads = Workloads::new(manifest)?;
    let mut assigned: BTreeMap<usize, &Task> = BTreeMap::new();
    for task in tasks {
        for index in workloads
            .matched_by(task, warnings)
            .map_err(|error| task.locate(error))?
        {
            if let Some(earlier) = assigned.insert(index, task)
                && !std::ptr::eq(earlier, task)
            {
                let (workload, other) = (
                    workloads.all[index],
                    earlier.origin.as_deref().unwrap_or_default(),
                );
                let error =
                    failure!("{workload} is matched by this target and by the one at {other}");
                return Err(task.locate(error.advise("narrow one of them, or merge the two")));
            }
        }
    }
    Ok(assigned
        .into_iter()
        .map(|(index, task)| (workloads.all[index], task))
        .collect())
}

/// What a workload does with the handed-over variables.
#[derive(Clone, Copy, PartialEq)]
enum Interest {
    None,
    Uses,
    /// The workload uses a variable, and cannot be wired for this reason.
    Barred(&'static str),
}

/// A workload is known by its position in `all`.
struct Workloads<'m> {
    file: &'m str,
    all: Vec<Object<'m>>,
    catalog: Catalog<'m>,
    /// An index, so that a wiring file with a target for each of many workloads takes linear time.
    by_name: BTreeMap<&'m str, Vec<usize>>,
}

impl<'m> Workloads<'m> {
    fn new(manifest: &'m Manifest<'m>) -> Result<Self> {
        manifest.require_objects()?;
        let all: Vec<Object> = manifest.workloads().collect();
        if all.is_empty() {
            return Err(failure!(
                "{} holds no workload; wanted a {}, or a custom kind with a pod template",
                manifest.name,
                listing(workload_kinds())
            )
            .saw(listing(&manifest.kinds)));
        }
        let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, workload) in all.iter().enumerate() {
            for name in workload.names() {
                by_name.entry(name).or_default().push(index);
            }
        }
        Ok(Self {
            file: manifest.name,
            all,
            catalog: Catalog::new(manifest.objects()),
            by_name,
        })
    }

    fn matched_by(&self, task: &Task, warnings: &mut Vec<String>) -> Result<Vec<usize>> {
        if task.workloads.is_empty() {
            return self.by_default(&task.action, warnings);
        }
        let mut matched = Vec::new();
        for pattern in &task.workloads {
            matched.extend(self.matching(pattern, &task.action)?);
        }
        Ok(matched)
    }

    fn by_default(&self, action: &Action, warnings: &mut Vec<String>) -> Result<Vec<usize>> {
        let mut found: Vec<usize> = (0..self.all.len()).collect();
        if !matches!(action, Action::Wire(_)) && self.narrow(&mut found, is_wired) {
            return Ok(found);
        }
        if matches!(action, Action::SetImage(_)) {
            return Err(Selector::missing()
                .saw("--image alone changes only wiring that is there, and there is none"));
        }
        if let Action::Wire(spec) = action
            && found.len() > 1
        {
            let users = self.users_among(&found, spec, warnings);
            if !users.is_empty() {
                return Ok(users);
            }
            self.refuse_typing_slips(spec)?;
        }
        self.narrow(&mut found, |workload| {
            workload.annotation("helm.sh/hook").is_none()
        });
        self.narrow(&mut found, |workload| !workload.is_nested());
        self.just_one(found)
    }

    /// The workloads that define or refer to a handed-over variable. One that cannot be wired is named and
    /// passed over, unless no other is left; it is then refused with its reason.
    fn users_among(
        &self,
        candidates: &[usize],
        spec: &WiringSpec,
        warnings: &mut Vec<String>,
    ) -> Vec<usize> {
        let (mut users, mut barred) = (Vec::new(), Vec::new());
        for &index in candidates {
            match self.interest(self.all[index], spec) {
                Interest::None => {}
                Interest::Uses => users.push(index),
                Interest::Barred(reason) => barred.push((index, reason)),
            }
        }
        if users.is_empty() {
            return barred.into_iter().map(|(index, _)| index).collect();
        }
        for (index, reason) in barred {
            warnings.push(format!("{} is left alone, as {reason}", self.all[index]));
        }
        self.narrow(&mut users, |workload| !workload.is_made_by_its_owner());
        users
    }

    fn interest(&self, object: Object, spec: &WiringSpec) -> Interest {
        let workload = object.workload();
        let mut users = Usage::of_each(self.pod_context(object, &workload));
        users.retain(|container| container.uses_any(spec));
        if users.is_empty() {
            Interest::None
        } else if !scheduling::may_run_on_linux(workload.pod()) {
            Interest::Barred("it runs on Windows nodes")
        } else if users
            .iter()
            .all(|user| user.loopback_variable(spec).is_some())
        {
            Interest::Barred("its variable holds a loopback address")
        } else {
            Interest::Uses
        }
    }

    fn refuse_typing_slips(&self, spec: &WiringSpec) -> Result<()> {
        for &object in &self.all {
            let workload = object.workload();
            let containers = Usage::of_each(self.pod_context(object, &workload));
            refuse_typing_slips(spec, &containers).with_context(|| object.to_string())?;
        }
        Ok(())
    }

    fn pod_context<'a>(&'a self, object: Object<'a>, workload: &'a Workload) -> PodContext<'a> {
        PodContext::new(&self.catalog, object, workload.pod())
    }

    fn matching(&self, pattern: &ObjectPattern, action: &Action) -> Result<Vec<usize>> {
        let mut found = match pattern.exact_name() {
            Some(name) => self.by_name.get(name).cloned().unwrap_or_default(),
            None => (0..self.all.len()).collect(),
        };
        found.retain(|&index| pattern.matches(self.all[index]));
        found.dedup();
        if found.is_empty() {
            let hint = suggestion(
                basename(pattern.as_str()),
                self.all.iter().map(Object::name),
            );
            let error = failure!("{} has no workload {}{hint}", self.file, pattern.as_str());
            return Err(error.saw(list_objects(&self.all)));
        }
        if !pattern.is_glob() {
            found = self.just_one(found)?;
        }
        match action {
            // Other custom kinds, such as policies, hold what only looks like a pod template.
            Action::Wire(spec) => self.narrow(&mut found, |workload| {
                !workload.is_nested()
                    || is_wired(workload)
                    || self.interest(workload, spec) == Interest::Uses
            }),
            Action::SetImage(_) | Action::Undo => self.narrow(&mut found, is_wired),
        };
        Ok(found)
    }

    /// The pod templates of one object. A built-in kind goes before a custom one, so that a command that names no kind keeps its meaning
    /// when a chart adds a custom resource.
    fn just_one(&self, mut found: Vec<usize>) -> Result<Vec<usize>> {
        self.narrow(&mut found, |workload| !workload.is_custom);
        let candidates: Vec<Object> = found.iter().map(|&index| self.all[index]).collect();
        if candidates
            .iter()
            .all(|one| one.is_same_object(&candidates[0]))
        {
            return Ok(found);
        }
        Err(failure!("{} holds several workloads", self.file)
            .saw(list_objects(&candidates))
            .advise("--workload KIND/NAME for each one to change, or --workload '*' for all"))
    }

    /// Keeps only the workloads that pass `test`, unless none does. Says whether any did.
    fn narrow(&self, found: &mut Vec<usize>, test: impl Fn(Object) -> bool) -> bool {
        let passing: Vec<_> = found
            .iter()
            .copied()
            .filter(|&index| test(self.all[index]))
            .collect();
        let any_passes = !passing.is_empty();
        if any_passes {
            *found = passing;
        }
        any_passes
    }
}

/// Whether one of the workloads that these patterns match is wired. With no pattern, any counts.
pub fn any_is_wired(manifest: &Manifest, patterns: &[ObjectPattern]) -> bool {
    let is_meant =
        |workload| patterns.is_empty() || patterns.iter().any(|one| one.matches(workload));
    manifest
        .workloads()
        .any(|workload| is_meant(workload) && is_wired(workload))
}

/// A live pod is left out: it has its workload's wiring, and cannot change.
fn is_wired(workload: Object) -> bool {
    !workload.is_immutable() && holds_podinit(workload.workload().pod())
}
