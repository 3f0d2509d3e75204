//! The objects that `--fix` changed, in one of `patch`'s forms.

use crate::base::diagnostic::{Result, usage};
use crate::tool::k8s::{Manifest, Object, Workload, list_objects, whole_objects};
use crate::tool::patch::emit::{EditedManifest, json_patch, strategic_patch};

#[derive(Default, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FixForm {
    #[default]
    Strategic,
    Json,
    Manifest,
}

pub struct FixedObject<'m> {
    /// The position of its manifest among the inputs.
    pub manifest: usize,
    pub object: Object<'m>,
    pub after: Workload,
}

pub fn emit<'m>(
    manifests: &'m [Manifest<'m>],
    fixed: Vec<FixedObject<'m>>,
    emit: FixForm,
) -> Result<String> {
    let objects = whole_objects(fixed.iter().map(|one| (one.object, one.after.clone())));
    match (emit, objects.as_slice()) {
        (FixForm::Manifest, _) => joined_manifests(manifests, fixed),
        (FixForm::Strategic, []) => Ok("{}\n".into()),
        (FixForm::Json, []) => Ok("[]\n".into()),
        (FixForm::Strategic, [(object, after)]) => strategic_patch(*object, after),
        (FixForm::Json, [(object, after)]) => Ok(json_patch(*object, after)),
        (FixForm::Strategic | FixForm::Json, several) => {
            let objects: Vec<Object> = several.iter().map(|(object, _)| *object).collect();
            let error = usage!("several workloads have fixes, and a patch is for one");
            Err(error
                .saw(list_objects(&objects))
                .advise("--workload KIND/NAME, or --emit manifest"))
        }
    }
}

/// Every input, fixed, as one stream.
fn joined_manifests<'m>(
    manifests: &'m [Manifest<'m>],
    fixed: Vec<FixedObject<'m>>,
) -> Result<String> {
    let mut edited: Vec<EditedManifest> = manifests.iter().map(EditedManifest::new).collect();
    for same_input in fixed.chunk_by(|a, b| a.manifest == b.manifest) {
        let changed = same_input.iter().map(|one| (one.object, one.after.clone()));
        for (object, after) in whole_objects(changed) {
            edited[same_input[0].manifest].change(object, after);
        }
    }
    let mut joined = String::new();
    for (manifest, edited) in manifests.iter().zip(edited) {
        if manifests.len() == 1 {
            return edited.finish();
        }
        if !manifest.has_objects() {
            continue;
        }
        if !joined.is_empty() && !joined.ends_with('\n') {
            joined.push('\n');
        }
        // The first gets a marker too, because kubectl takes a stream that begins with `{` for JSON throughout.
        joined += "---\n";
        joined += &edited.finish()?;
    }
    Ok(joined)
}
