//! An input of Kubernetes objects, as YAML or JSON.

use std::collections::BTreeSet;

use file_content::TextData;

use super::{Object, kind};
use crate::base::diagnostic::{Result, bail};
use crate::tool::yaml::{Stream, YamlNode};

pub const UNRENDERED_HELM: &str =
    "this looks like a Helm template that was not rendered; pipe `helm template` in instead";

const RESOURCE_LIST: &str = "ResourceList";

pub struct Manifest<'t> {
    /// How messages name the input.
    pub name: &'t str,
    /// The stream holds only the documents that have an [`Object`].
    pub stream: Stream<'t>,
    /// The kinds of all its documents.
    pub kinds: BTreeSet<String>,
    /// Whether it holds more than comments and empty documents.
    pub has_content: bool,
    /// The line of each document that has something in it, and no `kind` or a misspelt one.
    pub strays: Vec<u32>,
    /// The manifest was made from the text of `kubectl describe` or `kubectl get events`.
    pub is_described: bool,
}

impl<'t> Manifest<'t> {
    pub fn parse(name: &'t str, input: &'t TextData) -> Result<Self> {
        let mut kinds = BTreeSet::new();
        let mut has_content = false;
        let mut strays = Vec::new();
        let stream = Stream::parse(input, |root| {
            has_content |= !root.is_absent();
            let kind = root.get("kind").and_then(YamlNode::text);
            let is_empty =
                root.text().is_none() && root.entries().is_empty() && root.items().is_empty();
            if kind.is_none_or(kind::is_misspelt) && !is_empty {
                strays.push(root.line);
            }
            kinds.extend(kind.map(String::from));
            kind == Some(RESOURCE_LIST) || !objects_in(name, 0, root, "").is_empty()
        });
        let stream = stream.map_err(|error| error.located(name, UNRENDERED_HELM))?;
        Ok(Self {
            name,
            stream,
            kinds,
            has_content,
            strays,
            is_described: false,
        })
    }

    /// Shows `visit` each object in turn, and keeps none.
    pub fn visit(name: &str, input: &TextData, mut visit: impl FnMut(Object)) -> Result<()> {
        let mut has_objects = false;
        let read = Stream::parse(input, |node| {
            has_objects |= node.get("kind").is_some();
            objects_in(name, 0, node, "")
                .into_iter()
                .for_each(&mut visit);
            false
        });
        read.map_err(|error| error.located(name, UNRENDERED_HELM))?;
        require_objects(name, has_objects)
    }

    pub fn has_objects(&self) -> bool {
        !self.kinds.is_empty()
    }

    pub fn require_objects(&self) -> Result<()> {
        require_objects(self.name, self.has_objects())
    }

    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        let documents = self.stream.documents.iter().enumerate();
        documents.flat_map(|(index, document)| objects_in(self.name, index, &document.root, ""))
    }

    pub fn workloads(&self) -> impl Iterator<Item = Object<'_>> {
        self.objects().filter(Object::is_workload)
    }

    /// The list that kustomize gives to a function, if that is what the input is.
    pub fn resource_list(&self) -> Option<Object<'_>> {
        let [only] = self.stream.documents.as_slice() else {
            return None;
        };
        if only.root.get("kind")?.text()? != RESOURCE_LIST {
            return None;
        }
        Some(Object {
            file: self.name,
            document: 0,
            node: &only.root,
            kind: RESOURCE_LIST,
            is_custom: true,
            pod: None,
        })
    }

    /// The object that a `ResourceList` holds for its function.
    pub fn function_config(&self) -> Option<&YamlNode<'_>> {
        let config = self.resource_list()?.node.get("functionConfig");
        config.filter(|config| config.is_map())
    }

    /// Whether an object is a document of its own, rather than an item of a `List`.
    pub fn is_whole_document(&self, object: Object) -> bool {
        self.stream
            .documents
            .get(object.document)
            .is_some_and(|document| std::ptr::eq(&document.root, object.node))
    }
}

fn require_objects(name: &str, has_any: bool) -> Result<()> {
    if !has_any {
        bail!(
            "{name} holds no Kubernetes object; give a manifest, or `kubectl get -o yaml` output"
        );
    }
    Ok(())
}

/// The objects of interest at or under `node`. The items of a `PodList` take their kind from it.
/// A custom kind gives one for each of its pod templates.
fn objects_in<'m>(
    file: &'m str,
    document: usize,
    node: &'m YamlNode<'m>,
    implied_kind: &'m str,
) -> Vec<Object<'m>> {
    let text_at = |key| node.get(key).and_then(YamlNode::text);
    let kind = text_at("kind").unwrap_or(implied_kind);
    if let (Some(item_kind), Some(list)) = (kind.strip_suffix("List"), node.get("items")) {
        let objects = |item| objects_in(file, document, item, item_kind);
        return list.items().iter().flat_map(objects).collect();
    }
    let is_custom = !kind::is_built_in(text_at("apiVersion").unwrap_or_default());
    let object = |pod| Object {
        file,
        document,
        node,
        kind,
        is_custom,
        pod,
    };
    if is_custom {
        return kind::custom_pods(node)
            .into_iter()
            .map(Some)
            .map(object)
            .collect();
    }
    match kind::built_in_pod(kind) {
        None if !kind::OTHERS.contains(&kind) => Vec::new(),
        pod => vec![object(pod)],
    }
}
