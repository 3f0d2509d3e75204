//! The parts of an image reference.

pub struct Image<'a> {
    /// Empty where none is named.
    pub registry: &'a str,
    pub path: &'a str,
    pub tag: &'a str,
    has_digest: bool,
}

impl<'a> Image<'a> {
    pub fn parse(reference: &'a str) -> Self {
        let named = reference.split('@').next().unwrap_or_default();
        let (name, tag) = match named.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, tag),
            _ => (named, ""),
        };
        let (registry, path) = match name.split_once('/') {
            Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
            _ => ("", name),
        };
        Self {
            registry,
            path,
            tag,
            has_digest: reference.contains('@'),
        }
    }

    /// The `imagePullPolicy` that the API server gives to a container that names none.
    pub fn default_pull_policy(&self) -> &'static str {
        if self.tag == "latest" || self.tag.is_empty() && !self.has_digest {
            "Always"
        } else {
            "IfNotPresent"
        }
    }

    pub fn name(&self) -> &'a str {
        crate::paths::basename(self.path)
    }
}
