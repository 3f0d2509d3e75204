//! Kubernetes manifests: parsed with positions, changed through one list of edits, and emitted as
//! a strategic merge patch, a JSON patch or the edited text.

mod json_patch;
pub mod kubelet;
pub mod record;
mod rewrite;
mod strategic;
#[cfg(any(test, fuzzing))]
pub mod trial;
pub mod workload;

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use crate::diagnostic::{Result, bail, failure};
use crate::yaml::{self, Cause, Conventions, Document, Stream, SyntaxError, YamlNode as Node};
pub use rewrite::Rewrite;

use crate::wording::{listing, suggestion};

#[derive(Debug, Default, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Emit {
    /// A strategic merge patch, for `kubectl patch`
    #[default]
    Strategic,
    /// A guarded JSON patch, for kustomize or `kubectl patch --type json`
    Json,
    /// The whole input, edited
    Manifest,
}

pub struct Manifest<'t> {
    /// How messages name the input.
    pub name: &'t str,
    stream: Stream<'t>,
    /// The kinds of its documents, of interest or not.
    kinds: BTreeSet<String>,
    /// Whether it holds more than comments and empty documents.
    pub has_content: bool,
}

pub const HELM: &str = "this looks like a Helm template that was not rendered; pipe `helm template` in instead";

const CONVENTIONS: Conventions = Conventions {
    merge_key: workload::merge_key,
    is_generated: |identity| identity.contains(record::NAME),
    sample_map: "spec",
    sample_list: "containers",
};

/// A workload, ConfigMap or Event: a document, or an item of a `List`.
#[derive(Clone, Copy)]
pub struct Object<'m> {
    file: &'m str,
    document: usize,
    node: &'m Node<'m>,
    pub kind: &'m str,
}

impl<'t> Manifest<'t> {
    pub fn parse(name: &'t str, input: &'t file_content::TextData) -> Result<Self> {
        let (mut kinds, mut has_content) = (BTreeSet::new(), false);
        let stream = Stream::parse(input, |root| {
            has_content |= !root.is_absent();
            kinds.extend(root.get("kind").and_then(Node::text).map(String::from));
            !objects_in(root, "").is_empty()
        });
        match stream {
            Ok(stream) => Ok(Self { name, stream, kinds, has_content }),
            Err(SyntaxError { line, cause: Cause::GoTemplate }) => bail!("{name}:{line}: {HELM}"),
            Err(SyntaxError { line, cause: Cause::Other(message) }) => bail!("{name}:{line}: {message}"),
        }
    }

    pub fn has_objects(&self) -> bool {
        !self.kinds.is_empty()
    }

    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        self.stream.documents.iter().enumerate().flat_map(|(document, Document { root, .. })| {
            let file = self.name;
            objects_in(root, "").into_iter().map(move |(node, kind)| Object { file, document, node, kind })
        })
    }

    pub fn workloads(&self) -> impl Iterator<Item = Object<'_>> {
        self.objects().filter(|object| workload::template_pointer(object.kind).is_some())
    }

    /// The workload that `wanted` (`[KIND/]NAME`) names, or the only one.
    pub fn workload(&self, wanted: Option<&str>) -> Result<Object<'_>> {
        let all: Vec<Object> = self.workloads().collect();
        let found: Vec<Object> =
            all.iter().copied().filter(|w| wanted.is_none_or(|wanted| w.answers_to(wanted))).collect();
        let name = self.name;
        match (found.as_slice(), wanted) {
            ([only], _) => Ok(*only),
            _ if !self.has_objects() => {
                bail!("{name} holds no Kubernetes object; give a manifest, or `kubectl get -o yaml` output")
            }
            _ if all.is_empty() => {
                Err(failure!("{name} holds no workload; wanted a {}", listing(workload::KINDS.map(|(kind, ..)| kind)))
                    .saw(listing(&self.kinds)))
            }
            ([], Some(wanted)) => {
                let hint = suggestion(crate::paths::basename(wanted), all.iter().map(Object::name));
                Err(failure!("{name} has no workload {wanted}{hint}").saw(choices(&all)))
            }
            _ => Err(failure!("{name} holds several workloads").saw(choices(&found)).advise("--workload KIND/NAME")),
        }
    }
}

/// Workloads as `--workload` takes them, with the namespace where names collide.
pub fn choices(workloads: &[Object]) -> String {
    let shown = || workloads.iter().take(13);
    let collide = shown().any(|a| shown().filter(|b| (a.kind, a.name()) == (b.kind, b.name())).count() > 1);
    listing(workloads.iter().map(|w| if collide { format!("{}/{w}", w.namespace()) } else { w.to_string() }))
}

/// The objects of interest at or under `node`. Items of a `PodList` take their kind from it.
fn objects_in<'n>(node: &'n Node<'n>, implied: &'n str) -> Vec<(&'n Node<'n>, &'n str)> {
    let kind = node.get("kind").and_then(Node::text).unwrap_or(implied);
    if let (Some(implied), Some(items)) = (kind.strip_suffix("List"), node.get("items")) {
        return items.items().iter().flat_map(|item| objects_in(item, implied)).collect();
    }
    // A custom resource may share a built-in kind's name, but not its schema.
    let group = node.get("apiVersion").and_then(Node::text).and_then(|version| version.split_once('/'));
    let built_in = group.is_none_or(|(group, _)| ["apps", "batch", "extensions", "events.k8s.io"].contains(&group));
    let wanted = matches!(kind, "ConfigMap" | "Event") || workload::template_pointer(kind).is_some();
    if built_in && wanted { vec![(node, kind)] } else { Vec::new() }
}

impl<'m> Object<'m> {
    fn metadata(&self, key: &str) -> Option<&'m str> {
        self.node.get("metadata")?.get(key)?.text()
    }

    pub fn name(&self) -> &'m str {
        self.metadata("name").or_else(|| self.metadata("generateName")).unwrap_or_default()
    }

    pub fn namespace(&self) -> &'m str {
        self.metadata("namespace").unwrap_or_default()
    }

    /// Whether it was read from a cluster.
    pub fn is_live(&self) -> bool {
        ["uid", "resourceVersion"].iter().any(|key| self.metadata(key).is_some_and(|text| !text.is_empty()))
    }

    /// A live Pod's spec and a live Job's template cannot change.
    pub fn is_frozen(&self) -> bool {
        self.is_live() && matches!(self.kind, "Pod" | "Job")
    }

    /// Takes `NAME`, `KIND/NAME` and `NAMESPACE/KIND/NAME`, with kubectl's spellings of a kind.
    pub fn answers_to(&self, wanted: &str) -> bool {
        let mut parts = wanted.trim().rsplitn(3, '/');
        parts.next() == Some(self.name())
            && parts.next().is_none_or(|kind| workload::is_spelling_of(kind, self.kind))
            && parts.next().is_none_or(|namespace| namespace == self.namespace())
    }

    /// Its content as Kubernetes reads it.
    pub fn value(&self) -> Value {
        self.node.to_value()
    }

    pub fn file(&self) -> &'m str {
        self.file
    }

    /// The line of the field at a JSON pointer, or of the nearest one above it that exists.
    pub fn line(&self, pointer: &str) -> usize {
        self.node.line_of(pointer)
    }

    /// `file:line` for a message about the field at `pointer`.
    pub fn at(&self, pointer: &str) -> String {
        format!("{}:{}", self.file, self.line(pointer))
    }

    /// The patch that turns this object into `after`.
    pub fn strategic_patch(&self, after: &Value) -> Result<String> {
        let before = self.value();
        let patch = strategic::patch(&before, &yaml::diff(&before, after, &CONVENTIONS));
        Ok(yaml::to_document(&patch.map_err(|fault| failure!("{}: {self}: {fault}", self.at("")))?))
    }

    pub fn json_patch(&self, after: &Value) -> String {
        let before = self.value();
        json_patch::patch(&before, &yaml::diff(&before, after, &CONVENTIONS))
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name())
    }
}
