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
use crate::node::render::{FileArgs, RenderSpec, Template, Values, Via};
use crate::node::run::exec::interpreter;
use crate::node::run::{EnvSpec, ExecSpec, LOOK_UP_FLAGS};
use crate::tool::k8s::{Handler, expansion};

/// The `args` of a container of podinit's own image.
pub fn container_args(invocation: &Invocation) -> Vec<String> {
    expansion::escape_all(invocation.to_words())
}

/// The `command` that runs podinit in another image, where it is at `program`.
pub fn command_in_target(program: &str, invocation: &Invocation) -> Vec<String> {
    [vec![program.into()], container_args(invocation)].concat()
}

/// The flags that render the pod's templates, wherever that is done.
fn template_args(spec: &WiringSpec) -> FileArgs {
    let mut args = FileArgs {
        templates: vec![TEMPLATE_DIRECTORY.into()],
        output_dir: Some(DIRECTORY.into()),
        copy_templates: None,
        expect: spec.expected_files(),
        mode: spec.settings.mode,
    };
    // `--place DIR` mounts a folder that must not hold the hand-over file.
    let places = &spec.settings.places;
    if places.iter().any(|place| place.needs_copies(spec.via)) {
        args.copy_templates = Some(format!("{DIRECTORY}/{PLACED}").into());
    }
    args
}

/// The variables that the init container works out.
pub fn init_values(spec: &WiringSpec) -> Values {
    // The init container's files may read any variable, and so may a hand-over file.
    let needs_all = spec.via != Via::Exec || spec.rendering == Rendering::InInitContainer;
    let only_target_can_render =
        |set: &Template| env_copy::depends_on_container(set) || set.uses_global("vars");
    spec.values
        .keeping(|_, set| needs_all || !only_target_can_render(set))
}

/// What podinit's init container runs, such as `render --nic ens33 --var IP --via exec --output-dir /podinit`.
pub fn for_init_container(
    spec: &WiringSpec,
    templates: Option<&Templates>,
    copy: Option<&EnvCopy>,
) -> Invocation {
    let templates_read_env = copy.is_some() || spec.rendering == Rendering::InInitContainer;
    let mut render = RenderSpec {
        select: spec.query.to_args(),
        values: init_values(spec).to_args(),
        via: spec.via,
        report: vec![TERMINATION_LOG.into()],
        plain_script: spec.needs_plain_script(),
        placeholders: templates_read_env && !spec.handed_over().is_empty(),
        ..RenderSpec::default()
    };
    render.files.output_dir = Some(DIRECTORY.into());
    if spec.init_container_records() {
        render.record = spec.holding.record_of(NAME);
        // Under `exec` the hand-over file is such a copy already.
        if spec.via != Via::Exec {
            render.copy_podinit = Some(PROBE_PROGRAM.into());
        }
    }
    match spec.rendering {
        Rendering::NoTemplates => render.files.mode = spec.settings.mode,
        Rendering::InInitContainer => render.files = template_args(spec),
        Rendering::InTarget => {
            render.reserve = spec.placed_files().iter().map(PathBuf::from).collect();
            // The target may run as another user, who cannot make a reserved file executable.
            if !render.reserve.is_empty() && may_place_an_executable(spec, templates) {
                render.files.mode = Some(0o777);
            }
        }
    }
    Invocation::Render(render)
}

/// Whether a file that is placed alone gets an execute bit: from `--mode`, or else from a shebang.
fn may_place_an_executable(spec: &WiringSpec, templates: Option<&Templates>) -> bool {
    if let Some(mode) = spec.settings.mode {
        return mode & 0o111 != 0;
    }
    let placed = spec.placed_files();
    let is_placed_script = |template: &Template| {
        template.shebang().is_some() && placed.iter().any(|name| name == template.output_name())
    };
    templates.is_some_and(|templates| {
        templates.known.is_none() || templates.known().any(is_placed_script)
    })
}

/// The words that go before a container's command under `--via exec`, such as `/podinit/podinit exec --nic ens33 --var IP --`.
pub fn exec_wrapper(
    spec: &WiringSpec,
    templates: Option<&Templates>,
    target: Target,
) -> Vec<String> {
    let values = target.values(spec);
    let is_main = target.role == Role::Main;
    let renders_files = is_main && spec.rendering == Rendering::InTarget;
    let may_look_up = renders_files
        || spec.query.selector.is_some()
        || values.templates().any(Template::looks_up);
    let mut exec = ExecSpec {
        select: spec.query.to_args(),
        values: values.to_args(),
        watch: spec.settings.watch && may_look_up,
        placeholders: true,
        record: spec.holding.record_of(target.container.name),
        agree_with: spec.holding.records_before(target.container.name),
        ..ExecSpec::default()
    };
    // Templates that the input does not show may have a script. `--through` passes over one that is not there.
    let may_have_script =
        templates.is_some_and(|all| all.known.is_none() || all.own_script().is_some());
    if is_main && may_have_script {
        exec.through = Some(layout::handover_path(Via::Script).into());
    }
    if renders_files {
        exec.files = template_args(spec);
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
