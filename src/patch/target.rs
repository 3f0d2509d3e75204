//! The hand-over in a container that is to get the values.

use crate::diagnostic::{Result, failure};
use crate::k8s::value::{edit_list, items, named, push, set, text};
use crate::k8s::{Container, expansion};
use crate::wiring::layout::{DIRECTORY, NAME};
use crate::wiring::record::Wired;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Options, init, warnings};
use crate::render::Via;

/// The container as it is to be, and the record of what was done to it.
pub fn wire(
    target: &Container,
    all: &[Container],
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<(Value, Wired)> {
    let mut container = target.value.clone();
    let mut wired = Wired { name: target.name.into(), ..Wired::default() };
    if options.via.is_env_file() {
        read_env_file(&mut container, &mut wired, options);
    } else {
        let stale = stale_entries(target, options);
        refuse_stale_arguments(target, &stale, options)?;
        if target.command().is_empty() {
            take_image_command(target, all, &mut wired, options, warnings)?;
        }
        wrap(&mut container, &mut wired, options);
        warnings.extend(warnings::about_wrapped(target, &stale, options));
    }
    if !options.via.is_env_file() || options.templates.is_some() {
        push(&mut container, "volumeMounts", init::read_only(NAME, DIRECTORY));
    }
    if options.via == Via::Exec {
        supply_exec(&mut container, &mut wired, options)?;
    }
    warnings.extend(warnings::about_variables(target, options));
    Ok((container, wired))
}

fn read_env_file(container: &mut Value, wired: &mut Wired, options: &Options) {
    for name in options.job.values.names() {
        let source = json!({ "fileKeyRef": { "volumeName": NAME, "path": options.via.file_name(), "key": name } });
        let ours = json!({ "name": name, "valueFrom": source });
        edit_list(container, "env", |env| {
            let same_name = env.iter_mut().filter(|entry| entry["name"] == name);
            let replaced: Vec<Value> = same_name.map(|entry| std::mem::replace(entry, ours.clone())).collect();
            if replaced.is_empty() {
                // kubelet expands an entry from those above it.
                let first_use =
                    env.iter().position(|entry| expansion::references(text(&entry["value"])).iter().any(|r| r == name));
                env.insert(first_use.unwrap_or(env.len()), ours);
            }
            wired.env.insert(name.into(), replaced.into());
        });
    }
}

/// The env entries that kubelet builds from a handed-over variable before any wrapper has run.
fn stale_entries<'v>(target: &Container<'v>, options: &Options) -> BTreeSet<&'v str> {
    let values = &options.job.values;
    let mut stale = BTreeSet::new();
    for entry in target.env().iter().filter(|entry| !values.contains(text(&entry["name"]))) {
        if expansion::references(text(&entry["value"]))
            .iter()
            .any(|name| values.contains(name) || stale.contains(name.as_str()))
        {
            stale.insert(text(&entry["name"]));
        }
    }
    stale
}

fn refuse_stale_arguments(target: &Container, stale: &BTreeSet<&str>, options: &Options) -> Result<()> {
    const ENV_FILE: &str = "--via env-file (env-file-1.34 on Kubernetes 1.34)";
    let values = &options.job.values;
    let references: Vec<String> = target.words().flat_map(expansion::references).collect();
    if let Some(name) = references.iter().find(|name| stale.contains(name.as_str())) {
        return Err(failure!(
            "its arguments use $({name}), which kubelet builds from the old value of a handed-over variable"
        )
        .advise(ENV_FILE));
    }
    match references.iter().find(|name| values.contains(name)) {
        Some(name) if options.via == Via::Script => {
            return Err(failure!("its arguments use $({name}), which kubelet expands before the script can set it")
                .advise(format!("--via exec, or {ENV_FILE}")));
        }
        _ => {}
    }
    let literal =
        |word: &str, name: &str| expansion::expand(word, |_| Some(String::new())).contains(&format!("$({name})"));
    match values.names().find(|name| options.via == Via::Exec && target.words().any(|word| literal(word, name))) {
        Some(name) => Err(failure!("its arguments hold $$({name}) as plain text, which `podinit exec` would replace")
            .advise(format!("--via script, or {ENV_FILE}"))),
        None => Ok(()),
    }
}

fn take_image_command(
    target: &Container,
    all: &[Container],
    wired: &mut Wired,
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let image = target.image();
    let Some(known) = &options.entrypoint else {
        return Err(failure!("it has no command, and the entrypoint of its image is never guessed").advise(format!("--entrypoint ARG for each word of it; or --image-config FILE, from `skopeo inspect --config docker://{image}`; or --via env-file, which needs neither")));
    };
    if let Some(other) = all.iter().find(|other| other.command().is_empty() && other.image() != image) {
        return Err(failure!(
            "it and {} have no command and different images, but only one entrypoint can be given",
            other.name
        )
        .advise("give one a command, or --via env-file"));
    }
    // An image's words never went through kubelet's expansion, and from now on they will.
    let escaped = |words: &[String]| words.iter().map(|word| expansion::escape(word)).collect();
    wired.entrypoint = escaped(&known.entrypoint);
    match &known.cmd {
        _ if !target.args().is_empty() => {}
        Some(cmd) => wired.args = escaped(cmd),
        None => warnings.push(format!(
            "container {} has no args, and its image's CMD no longer applies; --image-config keeps it",
            target.name
        )),
    }
    Ok(())
}

fn wrap(container: &mut Value, wired: &mut Wired, options: &Options) {
    let values = &options.job.values;
    let handover = format!("{DIRECTORY}/{}", options.via.file_name());
    let wrapper = match options.via {
        Via::Exec => [&[handover, "exec".into()], &options.select[..], &values.to_args(), &["--".into()]].concat(),
        _ => [interpreter(options), vec![handover]].concat(),
    };
    wired.wrapper = wrapper.iter().map(|word| expansion::escape(word)).collect();

    // `podinit exec` fills in these references itself, if they get past kubelet.
    for key in ["command", "args"] {
        for word in container.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten() {
            let deferred = expansion::defer(text(word), |name| values.contains(name));
            if *word != deferred {
                wired.rewritten.insert(deferred.clone(), std::mem::replace(word, deferred.into()));
            }
        }
    }
    let added = wired.wrapper.iter().chain(&wired.entrypoint).map(|word| word.as_str().into());
    edit_list(container, "command", |command| *command = added.chain(command.drain(..)).collect());
    if !wired.args.is_empty() {
        set(container, "args", wired.args.clone());
    }
}

/// The script is given to its interpreter rather than executed, so that a noexec volume works.
fn interpreter(options: &Options) -> Vec<String> {
    let own = options.job.templates.iter().find(|template| template.output_name() == Via::Script.file_name());
    let shebang = own.and_then(|template| template.shebang()).map(str::trim).filter(|line| !line.is_empty());
    shebang.unwrap_or("/bin/sh").splitn(2, [' ', '\t']).map(|word| word.trim().into()).collect()
}

/// Under `--via exec` it is this container that renders `--set`, so it needs what those templates read.
fn supply_exec(container: &mut Value, wired: &mut Wired, options: &Options) -> Result<()> {
    let mentioned =
        |word: &str| options.job.values.iter().any(|(_, template)| template.is_some_and(|t| t.text.contains(word)));
    for field @ (name, _) in init::POD_FIELDS {
        if mentioned(name) && named(items(&container["env"]), name).is_none() {
            wired.env.insert(name.into(), json!([]));
            push(container, "env", init::field_entry(field));
        }
    }
    for mount in init::input_mounts(options).filter(|_| mentioned("file")) {
        let path = text(&mount["mountPath"]);
        if items(&container["volumeMounts"]).iter().any(|own| text(&own["mountPath"]).trim_end_matches('/') == path) {
            return Err(failure!("it already mounts {path}, which --set would read under --via exec")
                .advise("another folder for --mount"));
        }
        push(container, "volumeMounts", mount);
    }
    Ok(())
}
