//! The command lines that run podinit inside a pod, escaped against kubelet's `$(VAR)`.

use std::path::PathBuf;

use super::layout::{self, DIRECTORY, PLACED, TEMPLATE_DIRECTORY};
use super::spec::Rendering;
use super::{Templates, WiringSpec};
use crate::base::output::TERMINATION_LOG;
use crate::node::cli::Invocation;
use crate::node::render::{RenderSpec, Via};
use crate::node::run::ExecSpec;
use crate::tool::k8s::expansion;

/// The `args` of a container of podinit's own image.
pub fn container_args(invocation: &Invocation) -> Vec<String> {
    expansion::escape_all(invocation.to_words())
}

/// The `command` that runs podinit in another image, where it is at `program`.
pub fn command_in_target(program: &str, invocation: &Invocation) -> Vec<String> {
    [vec![program.into()], container_args(invocation)].concat()
}

/// Where the templates need a directory of their own, for `--place DIR`.
fn copies(spec: &WiringSpec) -> Option<PathBuf> {
    let mut places = spec.settings.places.iter();
    let needs_copies = places.any(|place| place.needs_copies(spec.via));
    needs_copies.then(|| format!("{DIRECTORY}/{PLACED}").into())
}

pub fn for_init_container(spec: &WiringSpec) -> Invocation {
    let mut render = RenderSpec {
        select: spec.query.to_args(),
        values: spec.values.to_args(),
        via: spec.via,
        output_dir: Some(DIRECTORY.into()),
        report: vec![TERMINATION_LOG.into()],
        ..RenderSpec::default()
    };
    if spec.rendering == Rendering::InTarget {
        // A `--set` too may read what only the target has.
        render.values.sets.clear();
        render.reserve = spec
            .reserved_files()
            .into_iter()
            .map(PathBuf::from)
            .collect();
    } else {
        render.mode = spec.settings.mode;
        render
            .templates
            .extend(spec.templates.as_ref().map(|_| TEMPLATE_DIRECTORY.into()));
        render.copy_templates = copies(spec);
    }
    Invocation::Render(render)
}

/// The words that go before a container's command under `--via exec`.
pub fn exec_wrapper(spec: &WiringSpec) -> Vec<String> {
    let mut exec = ExecSpec {
        select: spec.query.without_wait(),
        values: spec.values.to_args(),
        watch: spec.settings.watch,
        ..ExecSpec::default()
    };
    // It waits for the look-ups that no init container has waited for.
    if spec.rendering == Rendering::InTarget || spec.settings.image_volume {
        exec.select = spec.query.to_args();
    }
    if spec.rendering == Rendering::InTarget {
        exec.mode = spec.settings.mode;
        exec.templates.push(TEMPLATE_DIRECTORY.into());
        exec.copy_templates = copies(spec);
        exec.output_dir = Some(DIRECTORY.into());
    }
    command_in_target(&spec.program(), &Invocation::Exec(exec))
}

/// The words that go before a command under `--via script`. The script is given to its interpreter, so that a noexec volume works.
pub fn script_wrapper(templates: Option<&Templates>) -> Vec<String> {
    let own_script = templates.and_then(|templates| templates.written_as(Via::Script.file_name()));
    let interpreter = match own_script
        .and_then(|script| script.shebang())
        .map(str::trim)
    {
        None | Some("") => "/bin/sh",
        Some(shebang) => shebang,
    };
    // The kernel too passes all that follows the interpreter as one argument.
    let script = layout::handover_path(Via::Script);
    let words = interpreter.splitn(2, [' ', '\t']).map(str::trim);
    expansion::escape_all(words.chain([script.as_str()]))
}
