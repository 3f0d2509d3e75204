//! Where a request goes: a probe's `path` as kubelet reads it, and the `Location` of a redirect.

use std::net::{IpAddr, SocketAddr};

use percent_encoding::{
    AsciiSet, CONTROLS, percent_decode_str, percent_encode, utf8_percent_encode,
};

/// With one of these in it, Go writes a path anew.
const NEVER_IN_PATH: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
/// What it then escapes.
const ESCAPED: &AsciiSet = &NEVER_IN_PATH
    .add(b'%')
    .add(b'?')
    .add(b'#')
    .add(b'!')
    .add(b'\'')
    .add(b'(')
    .add(b')')
    .add(b'*')
    .add(b'[')
    .add(b']');

pub struct Url {
    pub is_https: bool,
    pub address: SocketAddr,
    /// The path and query, as they stand in the request.
    pub target: String,
}

/// What kubelet asks for, given a probe's `path`. It reads that as a URL, and replaces the scheme and the host.
///
/// So `healthz`, `//db/healthz` and `http://db/healthz#top` all give `/healthz`. What is no URL, such as `/100%`, is escaped whole.
pub fn request_target(written: &str) -> String {
    parsed_target(written)
        .unwrap_or_else(|| absolute(&utf8_percent_encode(written, ESCAPED).to_string()))
}

fn parsed_target(written: &str) -> Option<String> {
    let (url, fragment) = written.split_once('#').unwrap_or((written, ""));
    let (rest, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let rest = scheme_and_rest(rest).map_or(rest, |(_, rest)| rest);
    let path = match rest.strip_prefix("//") {
        Some(host) if !host.starts_with('/') => &host[host.find('/').unwrap_or(host.len())..],
        _ => rest,
    };
    if url.contains(|c: char| c.is_ascii_control())
        || has_broken_escape(path)
        || has_broken_escape(fragment)
    {
        return None;
    }
    let path = if utf8_percent_encode(path, NEVER_IN_PATH).to_string() == path {
        path.into()
    } else {
        percent_encode(&percent_decode_str(path).collect::<Vec<_>>(), ESCAPED).to_string()
    };
    Some(absolute(&path) + query)
}

fn scheme_and_rest(url: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = url.split_once(':')?;
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    if !is_scheme {
        return None;
    }
    Some((scheme, rest))
}

fn has_broken_escape(text: &str) -> bool {
    let is_escape = |after: &str| {
        after
            .get(..2)
            .is_some_and(|pair| pair.chars().all(|c| c.is_ascii_hexdigit()))
    };
    !text.split('%').skip(1).all(is_escape)
}

fn absolute(path: &str) -> String {
    format!("/{}", path.strip_prefix('/').unwrap_or(path))
}

impl Url {
    /// Where a redirect leads. Returns `None` for another host, which kubelet does not follow, and counts as a pass.
    pub fn follow(&self, location: &str) -> Option<Self> {
        let (is_https, reference) = match scheme_and_rest(location) {
            Some((scheme, rest)) if rest.starts_with("//") => {
                (scheme.eq_ignore_ascii_case("https"), rest)
            }
            Some(_) => return None,
            None => (self.is_https, location),
        };
        let (address, reference) = match reference.strip_prefix("//") {
            Some(rest) => {
                let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
                (parse_host(host, is_https)?, absolute(path))
            }
            None => (self.address, self.resolve(reference)),
        };
        if address.ip() != self.address.ip() {
            return None;
        }
        Some(Self {
            is_https,
            address,
            // The host in front keeps a path that begins with `//` from being taken for one.
            target: request_target(&format!("//host{reference}")),
        })
    }

    /// The path that a relative reference stands for. A strict URI parser would refuse `?a[]=1`, which kubelet follows.
    fn resolve(&self, reference: &str) -> String {
        let own = self.target.split('?').next().unwrap_or_default();
        if reference.starts_with('/') {
            return reference.into();
        }
        if reference.starts_with('?') {
            return format!("{own}{reference}");
        }
        let (path, query) =
            reference.split_at(reference.find(['?', '#']).unwrap_or(reference.len()));
        let mut parts: Vec<&str> = own.split('/').skip(1).collect();
        parts.pop();
        for step in path.split('/') {
            match step {
                "." => {}
                ".." => drop(parts.pop()),
                name => parts.push(name),
            }
        }
        // A last `.` or `..` names a folder.
        if matches!(path.rsplit('/').next(), Some("." | "..")) {
            parts.push("");
        }
        format!("/{}{query}", parts.join("/"))
    }
}

/// Reads `10.0.0.1:8080`, or `[fd00::1]` with the scheme's own port. A name gives `None`.
fn parse_host(host: &str, is_https: bool) -> Option<SocketAddr> {
    host.parse().ok().or_else(|| {
        let ip: IpAddr = host.trim_matches(['[', ']']).parse().ok()?;
        Some(SocketAddr::new(ip, if is_https { 443 } else { 80 }))
    })
}
