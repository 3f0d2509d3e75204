//! As much of an HTTP response as kubelet reads for a probe.

use std::io;

use httparse::Status;

use crate::base::diagnostic::{Result, bail};

const LONGEST_ANSWER: usize = 256 * 1024;
/// Answers with a status from 100 to 199, before the real one.
const MOST_HINTS: usize = 20;
/// kubelet reads this much of a body, and fails the probe if that goes wrong.
const BODY_READ: usize = 10 * 1024;

pub struct Response {
    pub status: u16,
    /// The response's `Location`, if its status is one that a client follows.
    pub redirect: Option<String>,
}

impl Response {
    /// `receive` fills a buffer as [`io::Read::read`] does.
    pub fn read(mut receive: impl FnMut(&mut [u8]) -> io::Result<usize>) -> Result<Self> {
        let mut received = Vec::new();
        let mut chunk = [0; 4096];
        while received.len() < LONGEST_ANSWER {
            let length = receive(&mut chunk)?;
            received.extend_from_slice(&chunk[..length]);
            let is_closed = length == 0;
            match parse(&received, is_closed)? {
                Some(response) => return Ok(response),
                None if received.is_empty() => {
                    bail!("the server closed the connection without an answer")
                }
                None if is_closed => bail!("the server's answer was cut short"),
                None => {}
            }
        }
        bail!(
            "the answer's headers pass the limit of {} KiB",
            LONGEST_ANSWER / 1024
        )
    }
}

/// Returns `None` until enough of the final response is there.
fn parse(mut received: &[u8], is_closed: bool) -> Result<Option<Response>> {
    for _ in 0..=MOST_HINTS {
        let lines = received.iter().filter(|&&byte| byte == b'\n').count();
        let mut headers = vec![httparse::EMPTY_HEADER; lines];
        let mut response = httparse::Response::new(&mut headers);
        let parsed = httparse::ParserConfig::default()
            .allow_obsolete_multiline_headers_in_responses(true)
            .parse_response(&mut response, received);
        received = match parsed {
            Ok(Status::Complete(length)) => &received[length..],
            Ok(Status::Partial) => return Ok(None),
            Err(error) => bail!("the answer is not plain HTTP ({error})"),
        };
        let status = response.code.unwrap_or_default();
        if matches!(status, 100 | 102..200) {
            continue;
        }
        let header = |name| {
            let mut all = response.headers.iter();
            let found = all.find(|header| header.name.eq_ignore_ascii_case(name))?;
            Some(String::from_utf8_lossy(found.value).into_owned())
        };
        let redirect = match status {
            301 | 302 | 303 | 307 | 308 => header("location"),
            _ => None,
        };
        let needs_no_body = redirect.is_some() || matches!(status, 101 | 204 | 304 | 400..);
        let has_enough = if needs_no_body {
            true
        } else if header("transfer-encoding").is_some() {
            has_enough_chunks(received)?
        } else if let Some(length) = header("content-length") {
            let Ok(length) = length.parse::<usize>() else {
                bail!("the answer's Content-Length is not a number")
            };
            received.len() >= length.min(BODY_READ)
        } else {
            is_closed || received.len() >= BODY_READ
        };
        if !has_enough {
            return Ok(None);
        }
        return Ok(Some(Response { status, redirect }));
    }
    bail!("the server sent more than {MOST_HINTS} interim answers")
}

fn has_enough_chunks(mut body: &[u8]) -> Result<bool> {
    let mut wanted = BODY_READ;
    loop {
        let (data, size) = match httparse::parse_chunk_size(body) {
            Ok(Status::Complete((_, 0))) => return Ok(true),
            Ok(Status::Complete((start, size))) => (&body[start..], usize::try_from(size)?),
            Ok(Status::Partial) => return Ok(false),
            Err(_) => bail!("the answer's chunks are damaged"),
        };
        if size >= wanted {
            return Ok(data.len() >= wanted);
        }
        wanted -= size;
        body = data.get(size + "\r\n".len()..).unwrap_or_default();
    }
}
