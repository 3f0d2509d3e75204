//! The command lines that run podinit inside a pod, escaped against kubelet's `$(VAR)`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::env_copy::{self, EnvCopy};
use super::layout::{
    self, DIRECTORY, NAME, PLACED, PLAIN_SCRIPT_PATH, PROBE_PROGRAM, TEMPLATE_DIRECTORY,
};
use super::spec::Rendering;
use super::targets::{Role, Target};
use super::{Templates, WiringSpec};
use crate::base::output::TERMINATION_LOG;
use crate::node::cli::Invocation;
use crate::node::render::{RenderSpec, Template, Values, Via};
use crate::node::run::exec::interpreter;
use crate::node::run::{EnvSpec, ExecSpec, LOOK_UP_FLAGS};
use crate::tool::k8s::expansion;
use crate::tool::k8s::probe::Handler;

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

/// The variables that the init container works out. Under `exec` it leaves those to the targets that only they can,
/// unless it renders files, which may read any of them.
pub fn init_values(spec: &WiringSpec) -> Values {
    let needs_all = spec.via != Via::Exec || spec.rendering == Rendering::InInitContainer;
    spec.values.keeping(|_, set| {
        needs_all || !(env_copy::depends_on_container(set) || set.uses_global("vars"))
    })
}

pub fn for_init_container(
    spec: &WiringSpec,
    templates: Option<&Templates>,
    copy: Option<&EnvCopy>,
) -> Invocation {
    let mut render = RenderSpec {
        select: spec.query.to_args(),
        values: init_values(spec).to_args(),
        via: spec.via,
        output_dir: Some(DIRECTORY.into()),
        report: vec![TERMINATION_LOG.into()],
        plain_script: spec.needs_plain_script(),
        placeholders: !spec.handed_over().is_empty()
            && (copy.is_some() || spec.rendering == Rendering::InInitContainer),
        ..RenderSpec::default()
    };
    if spec.init_container_records() {
        render.record = spec.holding.record_of(NAME);
        render.copy_podinit = (spec.via != Via::Exec).then(|| PROBE_PROGRAM.into());
    }
    match spec.rendering {
        Rendering::NoTemplates => render.mode = spec.settings.mode,
        Rendering::InInitContainer => {
            render.mode = spec.settings.mode;
            render.templates.push(TEMPLATE_DIRECTORY.into());
            render.copy_templates = copies(spec);
            render.expect = spec.expected_files();
        }
        Rendering::InTarget => {
            render
                .reserve
                .extend(spec.placed_files().iter().map(PathBuf::from));
            // The target may run as another user, who cannot make a reserved file executable.
            let is_script = |one: &Template| {
                spec.placed_files().contains(&one.output_name().into()) && one.shebang().is_some()
            };
            let may_be_script = |all: &Templates| all.known.is_none() || all.known().any(is_script);
            let is_executable = spec
                .settings
                .mode
                .map_or(templates.is_some_and(may_be_script), |mode| {
                    mode & 0o111 != 0
                });
            render.mode = (is_executable && !render.reserve.is_empty()).then_some(0o777);
        }
    }
    Invocation::Render(render)
}

/// The words that go before a container's command under `--via exec`.
pub fn exec_wrapper(
    spec: &WiringSpec,
    templates: Option<&Templates>,
    target: Target,
) -> Vec<String> {
    let values = target.values(spec);
    let is_main = target.role == Role::Main;
    let renders = is_main && spec.rendering == Rendering::InTarget;
    let may_look_up =
        renders || spec.query.selector.is_some() || values.templates().any(Template::looks_up);
    // `--through` passes over a script that is not there.
    let has_own_script =
        |templates: &Templates| templates.known.is_none() || templates.own_script().is_some();
    let runs_script = is_main && templates.is_some_and(has_own_script);
    let mut exec = ExecSpec {
        select: spec.query.to_args(),
        values: values.to_args(),
        watch: spec.settings.watch && may_look_up,
        through: runs_script.then(|| layout::handover_path(Via::Script).into()),
        placeholders: true,
        record: spec.holding.record_of(target.container.name),
        agree_with: spec.holding.records_before(target.container.name),
        ..ExecSpec::default()
    };
    if renders {
        exec.mode = spec.settings.mode;
        exec.templates.push(TEMPLATE_DIRECTORY.into());
        exec.copy_templates = copies(spec);
        exec.expect = spec.expected_files();
        exec.output_dir = Some(DIRECTORY.into());
    }
    command_in_target(&spec.program(), &Invocation::Exec(exec))
}

/// The words that go before the commands of a container's probes and hooks. They hold no `$`, because kubelet
/// expands that in a probe and not in a hook. The two differ only in a record of version 4.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct HandlerWrappers {
    pub probe: Vec<String>,
    pub hook: Vec<String>,
}

impl HandlerWrappers {
    pub fn new(spec: &WiringSpec) -> Self {
        let words = match spec.via {
            Via::Exec => command_in_target(&spec.program(), &Invocation::Env(EnvSpec::default())),
            _ => plain_script_wrapper(spec),
        };
        Self {
            probe: words.clone(),
            hook: words,
        }
    }

    pub fn before(&self, handler: Handler) -> &[String] {
        if handler.is_probe() {
            &self.probe
        } else {
            &self.hook
        }
    }
}

/// The env entry in which `podinit env` finds the flags of a container's look-up.
pub fn look_up_flags(spec: &WiringSpec, target: Target) -> Value {
    let mut words = spec.query.flags_with(&target.values(spec));
    let record = spec.holding.record_of(target.container.name);
    words.extend(record.map(|path| format!("--record={}", path.display())));
    let flags = Value::from(words).to_string();
    json!({ "name": LOOK_UP_FLAGS, "value": expansion::escape_all([flags]).concat() })
}

/// The words that run the built-in script, whatever the templates are.
pub fn plain_script_wrapper(spec: &WiringSpec) -> Vec<String> {
    let script = if spec.needs_plain_script() {
        PLAIN_SCRIPT_PATH.into()
    } else {
        layout::handover_path(Via::Script)
    };
    vec!["/bin/sh".into(), script]
}

/// The words that go before a command under `--via script`. The script is given to its interpreter, so that a noexec volume works.
pub fn script_wrapper(templates: Option<&Templates>) -> Vec<String> {
    let shebang = templates
        .and_then(Templates::own_script)
        .and_then(Template::shebang);
    let script = layout::handover_path(Via::Script);
    expansion::escape_all(interpreter(shebang).chain([script.as_str()]))
}
