//! The parts of an image reference.

pub struct Image<'a> {
    /// Empty where none is named.
    pub registry: &'a str,
    pub path: &'a str,
    pub tag: &'a str,
    pub digest: &'a str,
}

impl<'a> Image<'a> {
    pub fn parse(reference: &'a str) -> Self {
        let (named, digest) = reference.split_once('@').unwrap_or((reference, ""));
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
            digest,
        }
    }

    /// The reference to another image of the same repository.
    pub fn with_digest(&self, digest: &str) -> String {
        let slash = if self.registry.is_empty() { "" } else { "/" };
        format!("{}{slash}{}@{digest}", self.registry, self.path)
    }

    pub fn is_on_loopback(&self) -> bool {
        let host = match self.registry.rsplit_once(':') {
            Some((host, port)) if port.parse::<u16>().is_ok() => host,
            _ => self.registry,
        };
        host == "localhost"
            || host
                .trim_matches(['[', ']'])
                .parse()
                .is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
    }

    /// The `imagePullPolicy` that the API server gives to a container that names none.
    pub fn default_pull_policy(&self) -> &'static str {
        if self.tag == "latest" || self.tag.is_empty() && self.digest.is_empty() {
            "Always"
        } else {
            "IfNotPresent"
        }
    }

    /// The major and minor version that the tag begins with.
    pub fn version(&self) -> Option<(u32, u32)> {
        super::minor_version(self.tag)
    }

    pub fn name(&self) -> &'a str {
        crate::tool::text::basename(self.path)
    }
}
