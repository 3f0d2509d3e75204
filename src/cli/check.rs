//! `podinit check`

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Parser;
use clap::builder::PossibleValuesParser;
use serde_json::Value;

use super::{Cli, Command, output};
use crate::check::report::{self, Unreadable};
use crate::check::{Checker, RULES, RenderCall};
use crate::diagnostic::{Diagnostic, ExitStatus, Result, bail, bail_usage, failure, usage};
use crate::input;
use crate::k8s::{Manifest, Object, list_objects};
use crate::patch::emit::{EditedManifest, Emit, json_patch, strategic_patch};

pub const EXAMPLE: &str = "Examples:
  podinit check deploy/
  kubectl get pods,events -o yaml | podinit check
  podinit check multus.yaml --fix --emit manifest

Exit status: 0 nothing found; 1 something found, also with --fix; 2 an input could not be read.";

#[derive(Default, Clone, Copy, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Sarif,
}

#[derive(clap::Args)]
pub struct Args {
    /// Files, or folders to search for .yaml, .yml and .json [default: stdin]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Silence a rule; repeatable
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = PossibleValuesParser::new(RULES.map(|rule| rule.name)))]
    ignore: Vec<String>,
    /// Print the certain fixes; the findings go to stderr
    #[arg(long, conflicts_with = "format")]
    fix: bool,
    /// What --fix prints [default: strategic]
    #[arg(long, value_name = "FORM", value_enum, requires = "fix")]
    emit: Option<Emit>,
    /// Look at this workload only; a patch can fix just one
    #[arg(long, value_name = "[KIND/]NAME")]
    workload: Option<String>,
}

/// An input's name and text, and whether it was asked for by name rather than found in a folder.
struct Input(String, file_content::TextData, bool);

/// A manifest, by its position among the readable ones, an object in it, and that object mended.
type Fix<'m> = (usize, Object<'m>, Value);

pub fn run(args: &Args) -> Result<ExitStatus> {
    if args.paths.is_empty() && std::io::stdin().is_terminal() {
        bail_usage!("nothing to check; give files or folders, or pipe in `kubectl get pods,events -o yaml`");
    }
    let mut unreadable = Vec::new();
    let mut skip =
        |file: &str, error: Diagnostic| unreadable.push(Unreadable { file: file.into(), message: format!("{error}") });
    let inputs = read_inputs(&args.paths, &mut skip);
    let parsed = inputs.iter().filter_map(|input| parse(input).map_err(|error| skip(&input.0, error)).ok());
    let manifests: Vec<Manifest> = parsed.collect();

    let mut checker = Checker::new(&manifests, &args.ignore, parse_render);
    let (mut findings, mut fixes, mut looked) = (Vec::new(), Vec::new(), false);
    // Events come last: they add only what the pods have not shown.
    for events in [false, true] {
        for (index, manifest) in manifests.iter().enumerate() {
            let wanted = |o: &Object| {
                (o.kind == "Event") == events && args.workload.as_ref().is_none_or(|name| o.answers_to(name))
            };
            for object in manifest.objects().filter(wanted) {
                let (found, fixed) = checker.check(object);
                findings.extend(found);
                fixes.extend(fixed.filter(|_| args.fix).map(|fixed| (index, object, fixed)));
                looked = true;
            }
        }
    }
    unreadable.iter().for_each(|input| output::say(&input.message));
    if let Some(name) = args.workload.as_ref().filter(|_| !looked) {
        let all: Vec<Object> = manifests.iter().flat_map(Manifest::workloads).collect();
        return Err(usage!("the input has no workload {name}").saw(list_objects(&all)));
    }

    let colour = |is_terminal: bool| is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    match args.format {
        _ if args.fix => {
            report::text(&findings, colour(std::io::stderr().is_terminal())).lines().for_each(output::stderr);
            let emit = args.emit.unwrap_or_default();
            // A manifest with a file missing would look whole, and `kubectl apply --prune` would act on that.
            if unreadable.is_empty() || emit != Emit::Manifest {
                output::print(&fixed(&manifests, fixes, emit)?)?;
            }
        }
        Format::Text => output::print(&report::text(&findings, colour(std::io::stdout().is_terminal())))?,
        Format::Json => output::print_json(&report::json(&findings, &unreadable))?,
        Format::Sarif => output::print_json(&report::sarif(&findings, &unreadable))?,
    }
    Ok(if !unreadable.is_empty() {
        ExitStatus::Usage
    } else if findings.is_empty() {
        ExitStatus::Success
    } else {
        ExitStatus::Failure
    })
}

fn read_inputs(paths: &[PathBuf], skip: &mut dyn FnMut(&str, Diagnostic)) -> Vec<Input> {
    let stdin = [PathBuf::from("-")];
    let mut inputs = Vec::new();
    for path in if paths.is_empty() { &stdin } else { paths } {
        let named = !path.is_dir();
        let mut files = BTreeSet::from_iter(named.then(|| path.clone()));
        if !named {
            search(path, &mut files, skip);
            if files.is_empty() {
                skip(&input::input_name(path), failure!("{} holds no .yaml, .yml or .json file", path.display()));
            }
        }
        for file in files {
            match input::read_document(&file) {
                Ok(content) => inputs.push(Input(input::input_name(&file), content, named)),
                Err(error) => skip(&input::input_name(&file), error),
            }
        }
    }
    inputs
}

fn search(folder: &Path, files: &mut BTreeSet<PathBuf>, skip: &mut dyn FnMut(&str, Diagnostic)) {
    for found in input::files_in(walkdir::WalkDir::new(folder), input::is_hidden) {
        match found {
            Ok(path) => {
                let ending = path.extension().unwrap_or_default();
                if ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)) {
                    files.insert(path);
                }
            }
            Err(error) => skip(&input::input_name(folder), error),
        }
    }
}

fn parse(Input(name, content, named): &Input) -> Result<Manifest<'_>> {
    let manifest = Manifest::parse(name, content)?;
    // Empty stdin is what a failed `kubectl get` leaves, and must not pass for a clean bill.
    let suspect = manifest.has_content || name == "<stdin>" && content.data.trim().is_empty();
    if *named && suspect && !manifest.has_objects() {
        bail!("{name} holds no Kubernetes object; give a manifest, or `kubectl get -o yaml` output");
    }
    Ok(manifest)
}

fn fixed(manifests: &[Manifest], fixes: Vec<Fix>, emit: Emit) -> Result<String> {
    match (emit, fixes.as_slice()) {
        (Emit::Strategic, []) => Ok("{}\n".into()),
        (Emit::Json, []) => Ok("[]\n".into()),
        (Emit::Strategic, [(_, object, after)]) => strategic_patch(*object, after),
        (Emit::Json, [(_, object, after)]) => json_patch(*object, after),
        (Emit::Strategic | Emit::Json, several) => {
            let objects: Vec<Object> = several.iter().map(|(_, object, _)| *object).collect();
            Err(usage!("several workloads have fixes, and a patch is for one")
                .saw(list_objects(&objects))
                .advise("--workload KIND/NAME, or --emit manifest"))
        }
        (Emit::Manifest, _) => {
            let mut rewrites: Vec<EditedManifest> = manifests.iter().map(EditedManifest::new).collect();
            for (index, object, after) in fixes {
                rewrites[index].change(object, after);
            }
            let mut joined = String::new();
            for (rewrite, _) in
                rewrites.into_iter().zip(manifests).filter(|(_, m)| m.has_objects() || manifests.len() == 1)
            {
                // kubectl takes a stream that begins with `{` for JSON throughout.
                if manifests.len() > 1 {
                    joined += if joined.is_empty() || joined.ends_with('\n') { "---\n" } else { "\n---\n" };
                }
                joined += &rewrite.finish()?;
            }
            Ok(joined)
        }
    }
}

fn parse_render(args: &[String], selector_in_env: bool) -> Result<Option<RenderCall>> {
    match Cli::try_parse_from(["podinit"].into_iter().chain(args.iter().map(String::as_str))) {
        Ok(Cli { command: Command::Render(render) }) => {
            let spec = render.into_spec()?;
            let (_, job) = spec.resolve(&|name| (selector_in_env && name == "PODINIT_NIC").then(|| "eth0".into()))?;
            let handover = spec.output_dir.as_ref().map(|folder| folder.join(spec.via.file_name())).or(spec.output);
            let templates = spec.template.iter().map(|path| path.display().to_string()).collect();
            Ok(Some(RenderCall {
                job,
                templates,
                handover: handover.unwrap_or_default().display().to_string(),
                via: spec.via,
            }))
        }
        Err(_) if args.is_empty() => bail!("no command is given"),
        Err(error) if error.use_stderr() => bail!("{}", error.to_string().trim_start_matches("error: ")),
        _ => Ok(None),
    }
}
