//! kubelet's `httpGet`, for a probe or a hook.

use std::io::{self, ErrorKind, Read, Write};

use super::connection::{Connection, Deadline, Server};
use super::response::Response;
use super::tls;
use super::url::{Url, request_target};
use crate::base::diagnostic::{Result, bail, bail_usage};

/// kubelet gives up after this many requests.
const MOST_REQUESTS: usize = 10;

pub struct HttpGet {
    pub path: String,
    pub headers: Vec<Header>,
    pub is_https: bool,
    /// A hook has done its work whatever the status is.
    pub is_hook: bool,
}

pub struct Header {
    name: String,
    value: String,
}

impl Header {
    /// The argument parser does not do this, because its error would repeat the value.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, value) = text.split_once(':').unwrap_or_default();
        if name.is_empty() || name.contains(' ') || text.contains(['\r', '\n']) {
            bail_usage!("--header wants 'NAME: VALUE' on one line");
        }
        Ok(Self {
            name: name.into(),
            value: value.trim().into(),
        })
    }
}

impl HttpGet {
    /// Asks `server`, to which `connection` leads, and follows its redirects.
    pub fn run(
        &self,
        server: &Server,
        mut connection: Connection,
        deadline: Deadline,
    ) -> Result<()> {
        let mut url = Url {
            is_https: self.is_https,
            address: server.address,
            target: request_target(&self.path),
        };
        for _ in 0..MOST_REQUESTS {
            let Response { status, redirect } = self.get(&url, server, connection, deadline)?;
            if !self.is_hook && !(200..400).contains(&status) {
                bail!("HTTP status {status}");
            }
            let Some(next) = redirect.and_then(|location| url.follow(&location)) else {
                return Ok(());
            };
            url = next;
            connection = Server {
                address: url.address,
                ..server.clone()
            }
            .connect(deadline)?;
        }
        bail!("it was redirected {MOST_REQUESTS} times")
    }

    fn get(
        &self,
        url: &Url,
        server: &Server,
        connection: Connection,
        deadline: Deadline,
    ) -> Result<Response> {
        let headers = self.headers.iter();
        if !url.is_https {
            return exchange(connection, &self.request(url, headers.collect()));
        }
        match tls::handshake(connection, url.address.ip()) {
            Ok(stream) => exchange(stream, &self.request(url, headers.collect())),
            // kubelet sends such a hook again as plain HTTP, less its credentials.
            Err(error) if self.is_hook && tls::is_plain_text(&error) => {
                let harmless =
                    headers.filter(|header| !header.name.eq_ignore_ascii_case("Authorization"));
                exchange(
                    server.connect(deadline)?,
                    &self.request(url, harmless.collect()),
                )
            }
            Err(error) => bail!("the TLS handshake failed: {error}"),
        }
    }

    /// A given header replaces kubelet's default of that name; an empty one takes it away.
    fn request(&self, url: &Url, headers: Vec<&Header>) -> String {
        let mut request = format!("GET {} HTTP/1.1\r\n", url.target);
        let host = url.address.to_string();
        let agent = if self.is_hook {
            "kube-lifecycle/podinit"
        } else {
            "kube-probe/podinit"
        };
        // Servers know a probe by this prefix, and leave it out of their logs.
        let defaults = [
            ("Host", host.as_str()),
            ("User-Agent", agent),
            ("Accept", "*/*"),
            ("Connection", "close"),
        ];
        for (name, default) in defaults {
            let mut given = headers
                .iter()
                .filter(|header| header.name.eq_ignore_ascii_case(name));
            let is_needed = match given.next() {
                Some(header) => name == "Host" && header.value.is_empty(),
                None => true,
            };
            if is_needed {
                request += &format!("{name}: {default}\r\n");
            }
        }
        for Header { name, value } in headers {
            let removes_default = value.is_empty()
                && defaults
                    .iter()
                    .any(|(own, _)| name.eq_ignore_ascii_case(own));
            if !removes_default {
                request += &format!("{name}: {value}\r\n");
            }
        }
        request + "\r\n"
    }
}

fn exchange(mut stream: impl Read + Write, request: &str) -> Result<Response> {
    stream.write_all(request.as_bytes())?;
    stream.flush()?;
    Response::read(|buffer| match stream.read(buffer) {
        // Many servers close a TLS connection without a word.
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => io::Result::Ok(0),
        result => result,
    })
}
