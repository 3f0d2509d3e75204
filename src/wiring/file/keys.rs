//! The keys of a target, which are `patch`'s long flags in camelCase.

use super::FileTarget;
use super::field::Field;
use crate::diagnostic::{Context, Diagnostic, Result};
use crate::k8s::parse_object_name;
use crate::net::{Arity, KEYS, Key, Role, Written};
use crate::render::parse_mode;
use crate::wiring::{PULL_POLICIES, Resources, Settings, parse_image};
use crate::wording::listing;

/// Every key but the selectors. A test in `cli` holds this to `patch`'s flags.
pub const SETTING_KEYS: &[&str] = &[
    "workload",
    "image",
    "container",
    "via",
    "watch",
    "probes",
    "entrypoint",
    "imageConfig",
    "inspectImage",
    "configmap",
    "template",
    "mode",
    "mount",
    "place",
    "resources",
    "pullPolicy",
    "pullSecret",
    "seccomp",
    "wait",
    "var",
    "set",
];

/// The flags that are about one run, and so have no key.
pub const RUN_FLAGS: [&str; 6] = [
    "config",
    "emit",
    "undo",
    "logFile",
    "namespace",
    "policyApi",
];

/// The keys in each group answer the same question, so a target's replaces any default of the group.
const ALTERNATIVES: [[&str; 2]; 2] = [["entrypoint", "imageConfig"], ["configmap", "template"]];

pub fn camel_case(flag: &str) -> String {
    let mut words = flag.split('-');
    let mut key = words.next().unwrap_or_default().to_owned();
    for word in words {
        let (first, rest) = word.split_at_checked(1).unwrap_or_default();
        key += &(first.to_uppercase() + rest);
    }
    key
}

fn selector_key(field: &Field) -> Option<&'static Key> {
    KEYS.iter().find(|key| camel_case(key.flag) == field.key)
}

/// A target's own fields, after those defaults that it does not replace.
pub fn with_defaults<'a>(own: Vec<Field<'a>>, defaults: &[Field<'a>]) -> Vec<Field<'a>> {
    let selects = own
        .iter()
        .filter_map(selector_key)
        .any(|key| key.role == Role::Selects);
    let mut fields = Vec::new();
    for default in defaults {
        let is_replaced = own
            .iter()
            .any(|field| answers_same_question(field.key, default.key))
            || selects && selector_key(default).is_some();
        if !is_replaced {
            fields.push(*default);
        }
    }
    fields.extend(own);
    fields
}

fn answers_same_question(a: &str, b: &str) -> bool {
    a == b
        || ALTERNATIVES
            .iter()
            .any(|group| group.contains(&a) && group.contains(&b))
}

pub fn read(fields: &[Field], origin: String) -> Result<FileTarget> {
    let mut target = FileTarget {
        workloads: Vec::new(),
        settings: Settings::default(),
        origin,
    };
    for &field in fields {
        if field.key == "workload" {
            target.workloads = field.each(|item| item.parse(str::parse))?;
        } else if selector_key(&field).is_none() {
            read_setting(field, &mut target.settings)?;
        }
    }
    // They are set in the order of the flags, so that a file and the same flags give the same output.
    for key in KEYS {
        if let Some(&field) = fields
            .iter()
            .find(|field| camel_case(key.flag) == field.key)
        {
            read_selector(field, key, &mut target.settings.select.selectors)?;
        }
    }
    for [first, second] in ALTERNATIVES {
        let mut given = fields
            .iter()
            .filter(|field| [first, second].contains(&field.key) && !field.items().is_empty());
        if let Some(field) = given.nth(1) {
            return Err(field.error(&format!(
                "{first} and {second} cannot be used together; keep one"
            )));
        }
    }
    Ok(target)
}

fn read_setting(field: Field, settings: &mut Settings) -> Result<()> {
    match field.key {
        "image" => settings.image = Some(field.parse(parse_image)?),
        "container" => {
            let lists = field.each(Field::text)?;
            settings.container = lists
                .iter()
                .flat_map(|list| list.split(','))
                .map(|name| name.trim().into())
                .collect();
        }
        "via" => {
            settings.via = field.optional(|field| {
                field.parse(|text| {
                    clap::ValueEnum::from_str(text, false)
                        .map_err(|_| "wanted one of script, exec, env-file, env-file-1.34, none")
                })
            })?
        }
        "watch" => settings.watch = field.switch()?,
        "probes" => settings.probes = field.optional(|field| field.parse(str::parse))?,
        "entrypoint" => settings.entrypoint = field.each(Field::string)?,
        "imageConfig" => settings.image_config = field.optional(Field::path)?,
        "inspectImage" => settings.inspect_image = field.switch()?,
        "configmap" => {
            settings.configmap = field.optional(|field| field.parse(parse_object_name))?
        }
        "template" => settings.template = field.each(Field::path)?,
        "mode" => settings.mode = field.optional(|field| field.parse(parse_mode))?,
        "mount" => settings.mount = field.each(|item| item.parse(str::parse))?,
        "place" => settings.place = field.each(|item| item.parse(str::parse))?,
        "resources" => settings.resources = field.optional(read_resources)?,
        "pullPolicy" => {
            settings.pull_policy = field.optional(|field| field.parse(parse_pull_policy))?
        }
        "pullSecret" => settings.pull_secret = field.each(|item| item.parse(parse_object_name))?,
        "seccomp" => settings.seccomp = field.optional(|field| field.parse(str::parse))?,
        "wait" => settings.select.wait = field.optional(Field::string)?,
        "var" => settings.values.vars = field.each(Field::string)?,
        "set" => settings.values.sets = field.optional(read_assignments)?.unwrap_or_default(),
        _ => return Err(unknown_key(field)),
    }
    Ok(())
}

fn unknown_key(field: Field) -> Diagnostic {
    if RUN_FLAGS.contains(&field.key) {
        return field
            .unknown(&[])
            .advise("give it as a flag: it is about one run, and not about the wiring");
    }
    let selectors: Vec<String> = KEYS.iter().map(|key| camel_case(key.flag)).collect();
    let known: Vec<&str> = selectors
        .iter()
        .map(String::as_str)
        .chain(SETTING_KEYS.iter().copied())
        .chain(["targets"])
        .collect();
    field
        .unknown(&known)
        .advise("one of the long flags in `podinit patch --help`, in camelCase")
}

fn read_selector(field: Field, key: &'static Key, spec: &mut Written) -> Result<()> {
    if key.arity == Arity::Switch {
        if field.switch()? {
            spec.0.push((key, String::new()));
        }
        return Ok(());
    }
    if field.items().is_empty() && key.role == Role::Selects {
        return Err(field.error(&format!(
            "{} is empty, which never means \"any\"; give it a value",
            field.key
        )));
    }
    for item in field.items() {
        spec.0.push((key, item.text()?.into()));
        spec.parse().with_context(|| item.origin())?;
    }
    Ok(())
}

fn parse_pull_policy(text: &str) -> Result<String, String> {
    if PULL_POLICIES.contains(&text) {
        Ok(text.into())
    } else {
        Err(format!("wanted one of {}", listing(PULL_POLICIES)))
    }
}

/// The flag's own text, or a map as in a container: `{requests: {memory: 64Mi}}`.
fn read_resources(field: Field) -> Result<Resources> {
    if !field.is_map() {
        return field.parse(str::parse);
    }
    let mut entries = Vec::new();
    for outer in field.fields()? {
        if outer.is_map() {
            entries.extend(
                read_assignments(outer)?
                    .iter()
                    .map(|entry| format!("{}.{entry}", outer.key)),
            );
        } else {
            entries.push(format!("{}={}", outer.key, outer.text()?));
        }
    }
    entries
        .join(",")
        .parse()
        .map_err(|wanted| field.error(&format!("resources: {wanted}")))
}

/// A map as a list of `NAME=VALUE`, in its order.
fn read_assignments(map: Field) -> Result<Vec<String>> {
    map.fields()?
        .into_iter()
        .map(|entry| Ok(format!("{}={}", entry.key, entry.text()?)))
        .collect()
}
