//! The whole input with some objects changed.

use serde_json::Value;

use super::{CONVENTIONS, Manifest, Object};
use crate::diagnostic::{Result, failure};
use crate::yaml::{self, RewriteError};

pub struct Rewrite<'m> {
    manifest: &'m Manifest<'m>,
    text: yaml::Rewrite<'m>,
}

impl<'m> Rewrite<'m> {
    pub fn new(manifest: &'m Manifest<'m>) -> Self {
        Self { manifest, text: yaml::Rewrite::new(&manifest.stream) }
    }

    pub fn change(&mut self, object: Object<'m>, after: Value) {
        self.text.change(object.document, object.node, after);
    }

    /// Adds a document after the one that holds `object`.
    pub fn add_after(&mut self, object: Object, new: Value) {
        self.text.add_document_after(object.document, new);
    }

    /// Leaves an object out if it is a document of its own, and says whether it was.
    pub fn remove(&mut self, object: Object) -> bool {
        let whole =
            self.manifest.stream.documents.get(object.document).is_some_and(|d| std::ptr::eq(&d.root, object.node));
        if whole {
            self.text.remove_document(object.document);
        }
        whole
    }

    pub fn finish(self) -> Result<String> {
        const INSTEAD: &str = "or use --emit strategic or --emit json";
        let file = self.manifest.name;
        self.text.finish(&CONVENTIONS).map_err(|error| match error {
            RewriteError::SharedAnchor { line } => {
                failure!("{file}:{line}: this must change, but an alias shares its anchor and would change too")
                    .advise(format!("write the aliases out in full, {INSTEAD}"))
            }
            RewriteError::Misread { line } => {
                failure!("{file}:{line}: this object's YAML cannot be edited in place without changing its meaning")
                    .advise(format!("write it without aliases, tags and `?` keys, {INSTEAD}"))
            }
        })
    }
}
