//! The parts of an image reference.

pub struct Image<'a> {
    /// Empty where none is named.
    pub registry: &'a str,
    pub path: &'a str,
    pub tag: &'a str,
}

impl<'a> Image<'a> {
    pub fn parse(reference: &'a str) -> Self {
        let named = reference.split('@').next().unwrap_or_default();
        let (name, tag) = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((named, ""));
        let is_host = |(first, _): &(&str, &str)| first.contains(['.', ':']) || *first == "localhost";
        let (registry, path) = name.split_once('/').filter(is_host).unwrap_or(("", name));
        Self { registry, path, tag }
    }

    pub fn name(&self) -> &'a str {
        crate::paths::basename(self.path)
    }
}
