//! Which workload of the input is meant.

use crate::diagnostic::{Result, failure};
use crate::k8s::{Manifest, Object, list_objects, workload_kinds};
use crate::paths::basename;
use crate::wording::{listing, suggestion};

/// The workload that `wanted` (`[KIND/]NAME`) names, or the only one.
pub fn workload<'m>(manifest: &'m Manifest<'m>, wanted: Option<&str>) -> Result<Object<'m>> {
    manifest.require_objects()?;
    let file = manifest.name;
    let all: Vec<Object> = manifest.workloads().collect();
    if all.is_empty() {
        return Err(failure!(
            "{file} holds no workload; wanted a {}, or a custom kind with a pod at spec.template",
            listing(workload_kinds())
        )
        .saw(listing(&manifest.kinds)));
    }
    let mut found = all.clone();
    found.retain(|workload| wanted.is_none_or(|wanted| workload.answers_to(wanted)));
    match (found.as_slice(), wanted) {
        ([only], _) => Ok(*only),
        ([], Some(wanted)) => {
            let hint = suggestion(basename(wanted), all.iter().map(Object::name));
            Err(failure!("{file} has no workload {wanted}{hint}").saw(list_objects(&all)))
        }
        _ => Err(failure!("{file} holds several workloads")
            .saw(list_objects(&found))
            .advise("--workload KIND/NAME")),
    }
}
