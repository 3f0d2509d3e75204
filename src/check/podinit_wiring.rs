//! podinit's own wiring, after time and upgrades have been at it.

use serde_json::Value;

use super::{Fault, Rule, Subject, Symptom};
use crate::diagnostic::{Diagnostic, Result};
use crate::k8s::image::Image;
use crate::k8s::value::{items, text};
use crate::k8s::{Container, container_mut, expansion};
use crate::paths::basename;
use crate::render::{Job, Template, Via};
use crate::wiring::layout::{NAME, is_wrapper};
use crate::wiring::{ANNOTATION, Record};
use crate::wording::clip;

pub const RULE: Rule = Rule {
    name: "podinit-wiring",
    summary: "podinit's init container fails, or nothing takes over what it writes",
    check,
    diagnose,
};

/// What a `podinit render` command line asks for.
pub struct RenderCall {
    /// Without its templates, which are paths in the container.
    pub job: Job,
    pub templates: Vec<String>,
    /// The file that hands the values over.
    pub handover: String,
    pub via: Via,
}

/// Reads podinit's arguments. The flag says that its environment may hold a selector.
/// None is another command than `render`.
pub type ParseRender = fn(&[String], bool) -> Result<Option<RenderCall>>;

const AGAIN: &str = "run `podinit patch` again; through the Helm post-renderer, kustomize or --emit manifest it lasts";

/// The arguments of a container that runs podinit.
fn podinit_args<'v>(container: &Container<'v>) -> Option<Vec<&'v str>> {
    let mut words = container.words();
    let is_podinit = match container.command() {
        [] => container.name == NAME || Image::parse(container.image()).name() == NAME,
        _ => words.next().map(basename) == Some(NAME),
    };
    (container.is_init && is_podinit).then(|| words.collect())
}

fn check(subject: &Subject) -> Vec<Fault> {
    let mut faults = Vec::new();
    let record = Record::read(crate::k8s::Pod(subject.pod)).unwrap_or_else(|error| {
        faults.push(Fault::new(
            "/metadata/annotations/podinit~1undo",
            error.to_string(),
            format!("`podinit patch --undo` needs {ANNOTATION}"),
        ));
        None
    });
    let mut wired = false;
    for init in subject.containers() {
        let Some(args) = podinit_args(&init) else { continue };
        // A wrapped init container runs `podinit exec`, and writes nothing.
        wired |= args.first() != Some(&"exec");
        faults.extend(check_init(subject, &init, &args, record.as_ref()));
    }
    for container in subject.containers().filter(|_| !wired) {
        let on_empty_dir = |word: &str| container.mount_of(word).is_none_or(|(mount, _)| mount["name"] == NAME);
        if let Some(path) = container.words().take(3).find(|word| is_wrapper(word)).filter(|path| on_empty_dir(path)) {
            faults.push(Fault::in_container(
                &container,
                "/command",
                format!("runs {path}, but no podinit init container writes it"),
                AGAIN,
            ));
        }
    }
    faults
}

fn check_init(subject: &Subject, init: &Container, args: &[&str], record: Option<&Record>) -> Vec<Fault> {
    let env = init.env();
    let from_elsewhere = !items(&init.value["envFrom"]).is_empty();
    let mut unknown = false;
    let mut value_of = |name: &str| {
        let entry = env.iter().rfind(|entry| entry["name"] == name);
        let value = entry.and_then(|entry| entry["value"].as_str()).filter(|value| !value.contains("$("));
        unknown |= value.is_none() && (entry.is_some() || from_elsewhere);
        value.map(String::from)
    };
    let args: Vec<String> = args.iter().map(|arg| expansion::expand(arg, &mut value_of)).collect();
    let selector_in_env = from_elsewhere || env.iter().any(|entry| text(&entry["name"]).starts_with("PODINIT_"));

    let mut call = match (subject.parse_render)(&args, selector_in_env) {
        Ok(Some(call)) => call,
        Err(error) if !unknown => {
            let message = format!("has arguments that podinit refuses: {}", first_line(&error));
            return vec![Fault::in_container(
                init,
                "/args",
                message,
                "correct them; `podinit render --help` lists the flags",
            )];
        }
        _ => return Vec::new(),
    };
    let mut faults = Vec::new();
    let loaded: Result<Vec<_>> = call.templates.iter().map(|path| templates_at(subject, init, path)).collect();
    let all_known = loaded.as_ref().is_ok_and(|loaded| loaded.iter().all(Option::is_some));
    let rehearsal = loaded.and_then(|loaded| {
        call.job.templates = loaded.into_iter().flatten().flatten().collect();
        call.job.dry_run()
    });
    if let Some(error) = rehearsal.err().filter(|_| !unknown) {
        let remedy = "correct it; `podinit render --from NODE.json --template FILE` tries a template anywhere";
        faults.push(Fault::in_container(init, "/args", format!("will fail: {}", first_line(&error)), remedy));
    }

    // With templates and no record, the hand-over file may be a by-product that nobody wants.
    let has_own = call.job.templates.iter().any(|template| template.output_name() == call.via.file_name());
    let is_wanted = match call.job.handover {
        Some(_) => call.templates.is_empty() || all_known && has_own,
        None => basename(&call.handover) == call.via.file_name(),
    };
    faults.extend(handover_faults(subject, init, &call, record, is_wanted));
    faults
}

fn first_line(error: &Diagnostic) -> String {
    clip(error.message().lines().next().unwrap_or_default(), 300)
}

/// The templates that the container sees at `path`, if the input holds their ConfigMap.
fn templates_at(subject: &Subject, init: &Container, path: &str) -> Result<Option<Vec<Template>>> {
    if let Some(file) = subject.config_file(init, path) {
        let Some(files) = subject.config_map(file.config_map) else { return Ok(None) };
        let mut templates = Template::from_files(&files)?;
        templates.retain(|template| template.name == file.key);
        templates.iter_mut().for_each(|template| template.name = basename(path).into());
        return Ok(Some(templates).filter(|templates| !templates.is_empty()));
    }
    let whole = init.mount_of(path).filter(|(_, rest)| rest.is_empty()).and_then(|(mount, _)| subject.volume_of(mount));
    let source = whole.map(|volume| &volume["configMap"]).filter(|source| items(&source["items"]).is_empty());
    source
        .and_then(|source| subject.config_map(source["name"].as_str()?))
        .map(|files| Template::from_files(&files))
        .transpose()
}

fn handover_faults(
    subject: &Subject,
    init: &Container,
    call: &RenderCall,
    record: Option<&Record>,
    is_wanted: bool,
) -> Vec<Fault> {
    let path = call.handover.as_str();
    let Some((mount, inside)) = init.mount_of(path) else {
        let message = format!("writes {path}, which is on no volume, so no other container can see it");
        let fault = Fault::in_container(
            init,
            "/volumeMounts",
            message,
            "mount an emptyDir there, and in the container that needs it",
        );
        return Vec::from_iter(path.starts_with('/').then_some(fault));
    };
    let volume = &mount["name"];
    let mounts_it = |container: &Container| container.mounts().iter().any(|mount| mount["name"] == *volume);
    let reads_it =
        |container: &Container| container.env().iter().any(|e| e["valueFrom"]["fileKeyRef"]["volumeName"] == *volume);
    let others: Vec<Container> = subject.containers().filter(|container| container.name != init.name).collect();

    let mut faults = Vec::new();
    let mut used = others.iter().any(reads_it);
    for container in &others {
        let words = container.words().flat_map(|word| word.split(|c: char| c.is_whitespace() || "\"';&|=".contains(c)));
        for word in words.filter(|word| word.starts_with('/') && basename(word) == basename(path)) {
            let found = container.mount_of(word).filter(|(mount, _)| mount["name"] == *volume);
            // Many images have an /entrypoint.sh of their own.
            let stray = found.is_none() && word == path;
            used |= found.is_some() || stray;
            if stray {
                let message = format!("runs {word}, but podinit's volume {} is not mounted there", text(volume));
                let remedy = format!("mount it at {}", word.strip_suffix(inside).unwrap_or(word).trim_end_matches('/'));
                faults.push(Fault::in_container(container, "/command", message, remedy));
                break;
            }
        }
    }
    let names = crate::wording::listing(call.job.values.names());
    if let Some(record) = record {
        for (wired, container) in
            record.containers.iter().filter_map(|w| Some((w, others.iter().find(|c| c.name == w.name)?)))
        {
            let still_runs_it = container.words().any(|word| word == path);
            if wired.is_intact(*container) || still_runs_it {
                continue;
            }
            let (field, what) = if wired.wrapper.is_empty() { ("/env", "env") } else { ("/command", "command") };
            let message = format!(
                "no longer takes podinit's output, so {names} is no longer handed over: an upgrade or apply has restored its {what}"
            );
            let fault = Fault::in_container(container, field, message, AGAIN);
            let refers = container.words().flat_map(expansion::references).next().is_some();
            let certain =
                !wired.wrapper.is_empty() && !container.command().is_empty() && mounts_it(container) && !refers;
            let (name, wrapper) = (wired.name.clone(), wired.wrapper.clone());
            let rewrap = move |pod: &mut Value| {
                let Some(container) = container_mut(pod, &name) else { return };
                crate::patch::prepend_to_command(&wrapper, container);
            };
            faults.push(if certain { fault.fixed_by(rewrap) } else { fault });
        }
    } else if !used {
        // Without a command, the image's own entrypoint may read the file; a hostPath has readers elsewhere.
        let may_read = |container: &Container| mounts_it(container) && (!is_wanted || container.command().is_empty());
        let private = subject.volume_of(mount).is_some_and(|volume| volume.get("emptyDir").is_some());
        if private && !others.iter().any(may_read) {
            faults.push(Fault::in_container(
                init,
                "",
                format!("writes {path}, but no container uses it, so {names} is not handed over"),
                AGAIN,
            ));
        }
    }
    faults
}

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let (_, container) = symptom.source.as_ref()?;
    podinit_args(container).and(symptom.exit_code.filter(|&code| code != 0))?;
    // podinit's own errors hold no values, so they can be repeated.
    let (_, error) = symptom.message.rsplit_once("podinit: ")?;
    let cause: Vec<&str> = error
        .lines()
        .map(str::trim)
        .enumerate()
        .filter(|(n, line)| *n == 0 || line.starts_with("seen:"))
        .map(|(_, l)| l)
        .collect();
    let advice = error
        .lines()
        .find_map(|line| line.trim().strip_prefix("try:"))
        .map_or("see `kubectl logs -c podinit`", str::trim);
    Some(symptom.fault(format!("failed: {}", clip(&cause.join("; "), 400)), advice))
}
