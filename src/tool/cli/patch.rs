//! `podinit patch`

use std::io::IsTerminal;
use std::path::Path;

use crate::base::diagnostic::{ExitStatus, Result, bail_usage};
use crate::base::input;
use crate::base::output;
use crate::base::wording::without_controls;
use crate::node::cli::process_env;
use crate::tool::k8s::Manifest;
use crate::tool::patch::{self, PatchArgs};

pub fn run(request: &PatchArgs) -> Result<ExitStatus> {
    let path = request.file.as_deref().unwrap_or(Path::new("-"));
    if request.file.is_none() && std::io::stdin().is_terminal() {
        bail_usage!("no manifest to patch; give a file, or pipe in `kubectl get -o yaml`");
    }
    let paths = [
        Some(path),
        request.config.as_deref(),
        request.from.as_deref(),
    ];
    let from_stdin = paths.iter().flatten().filter(|path| input::is_stdin(path));
    if from_stdin.count() > 1 {
        bail_usage!("standard input can be read only once; give the other inputs as files");
    }
    let (name, text) = (input::input_name(path), input::read_document(path)?);
    let manifest = Manifest::parse(&name, &text)?;
    let patched = patch::run(&manifest, request, &process_env)?;
    for line in &patched.summary {
        output::say(&without_controls(line));
    }
    patched.warnings.iter().for_each(output::warn);
    output::print(&patched.text)?;
    Ok(ExitStatus::Success)
}
