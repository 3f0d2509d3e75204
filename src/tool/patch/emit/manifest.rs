//! The whole input, with some objects changed.

use serde_json::Value;

use super::CONVENTIONS;
use crate::base::diagnostic::{Result, failure};
use crate::tool::k8s::{Manifest, Object};
use crate::tool::yaml::{Rewrite, RewriteError};

pub struct EditedManifest<'m> {
    manifest: &'m Manifest<'m>,
    rewrite: Rewrite<'m>,
}

impl<'m> EditedManifest<'m> {
    pub fn new(manifest: &'m Manifest<'m>) -> Self {
        Self {
            manifest,
            rewrite: Rewrite::new(&manifest.stream),
        }
    }

    pub fn change(&mut self, object: Object<'m>, after: Value) {
        self.rewrite.change(object.document, object.node, after);
    }

    /// Adds a document after the one that holds `object`.
    pub fn add_after(&mut self, object: Object, new: Value) {
        self.rewrite.add_document_after(object.document, new);
    }

    /// Leaves out an object that is a document of its own.
    pub fn remove(&mut self, object: Object) {
        self.rewrite.remove_document(object.document);
    }

    pub fn finish(self) -> Result<String> {
        const INSTEAD: &str = "or use --emit strategic or --emit json";
        let file = self.manifest.name;
        self.rewrite.finish(&CONVENTIONS).map_err(|error| match error {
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
