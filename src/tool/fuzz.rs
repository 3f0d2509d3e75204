//! The bodies of the fuzz targets. The tests replay the inputs that once broke them.

use std::io::{self, Read, Write};
use std::path::Path;

use file_content::{Encoding, TextData};

use crate::node::net::netlink::{decode, route};
use crate::node::render::config::{self, Format, Span, ValueOrigin};
use crate::node::render::prepare::prepare;
use crate::node::render::shell::{Piece, ShellCause, ShellRefusal, assemble};
use crate::node::run::probe::grpc;
use crate::node::run::probe::response::Response;
use crate::node::run::probe::url::{Url, request_target};
use crate::tool::check::Checker;
use crate::tool::k8s::{Manifest, Object, describe};
use crate::tool::patch::emit::random_edits;
use crate::tool::trial::{OnFault, Trials};
use crate::tool::wiring::file;

/// No datagram makes a decoder panic, or yields an address that is not in it.
pub fn netlink(data: &[u8]) {
    for payload in decode::messages(data)
        .map(|message| message.payload)
        .chain([data])
    {
        assert!(decode::link(payload).is_none_or(|link| !link.name.is_empty()));
        assert!(
            route::decode(payload).is_none_or(|entry| entry.route.hops.len() <= payload.len() / 8)
        );
        if let Some(address) = decode::address(payload) {
            let octets = match address.ip() {
                std::net::IpAddr::V4(ip) => ip.octets().to_vec(),
                std::net::IpAddr::V6(ip) => ip.octets().to_vec(),
            };
            assert!(payload.windows(octets.len()).any(|window| window == octets));
            assert!(address.subnet().prefix_len() == address.net.prefix_len());
        }
    }
}

/// NULs separate the author's text from values. Whatever a value holds, the script around it must
/// read as it does around a harmless one.
pub fn shell(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let _ = prepare("fuzz", &text);
    let outcome = |value: &dyn Fn(&str) -> String| {
        let parts: Vec<String> = text
            .split('\0')
            .enumerate()
            .map(|(n, part)| if n % 2 == 1 { value(part) } else { part.into() })
            .collect();
        let pieces: Vec<Piece> = parts
            .iter()
            .enumerate()
            .map(|(n, text)| Piece {
                text,
                value: if n % 2 == 1 { Some(n) } else { None },
                items: None,
            })
            .collect();
        assemble(&pieces).err()
    };
    outcome(&str::to_owned);
    let outcomes = [
        outcome(&|value| format!("{value};")),
        outcome(&|_| "a b".into()),
    ];
    // These refusals depend on what the value holds.
    let by_content = |refusal: &ShellRefusal| {
        matches!(
            refusal.cause,
            ShellCause::EndsHeredoc | ShellCause::LosesTabs | ShellCause::JoinsName
        )
    };
    if !outcomes.iter().flatten().any(by_content) {
        let [hostile, harmless] = outcomes.map(|refusal| Some(refusal?.value));
        assert_eq!(hostile, harmless);
    }
}

/// NULs separate the author's text from values. No text makes a lexer panic, and where the text is JSON with
/// a harmless word for each value, the real values change nothing but the strings that they are in.
pub fn config(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let _ = prepare("fuzz", &text);
    let (mut plain, mut harmless, mut spans) = (String::new(), String::new(), Vec::new());
    for (n, part) in text.split('\0').enumerate() {
        let is_value = n % 2 == 1;
        if is_value {
            spans.push(Span {
                range: plain.len()..plain.len() + part.len(),
                origin: ValueOrigin::Text,
                is_item: false,
            });
        }
        plain += part;
        harmless += if is_value { "word" } else { part };
    }
    for format in [
        Format::Yaml,
        Format::Toml,
        Format::Xml,
        Format::Properties,
        Format::Unknown,
    ] {
        let _ = config::assemble(format, &plain, &spans, &|_| false);
    }
    // With a word for each value, the text is JSON only if every value is in quotes.
    if let Ok(before) = serde_json::from_str::<serde_json::Value>(&harmless)
        && let Ok(written) = config::assemble(Format::Json, &plain, &spans, &|_| false)
        && !harmless.contains("\\u")
    {
        let after: serde_json::Value = serde_json::from_str(&written).unwrap();
        assert_eq!(
            before.as_array().map(Vec::len),
            after.as_array().map(Vec::len)
        );
    }
}

/// Whatever is read from the text is a manifest that every rule can judge, and CRLF changes nothing.
pub fn describe(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let json = describe::to_json(&text);
    assert_eq!(json, describe::to_json(&text.replace('\n', "\r\n")));
    let Some(json) = json else {
        return;
    };
    let json = utf8(json);
    let manifest = Manifest::parse("fuzz", &json).unwrap();
    let objects: Vec<Object> = manifest.objects().collect();
    Trials::verdicts(OnFault::GoOn, |trials| {
        let mut checker = Checker::new(&objects, &[], trials);
        for object in manifest.workloads() {
            assert!(checker.check_workload(object, true).fixed.is_none());
        }
        checker.check_other_events(None);
    });
}

/// No text makes the reader panic, and each refusal names the file.
pub fn wiring(data: &[u8]) {
    let text = utf8(String::from_utf8_lossy(data).into_owned());
    let targets = file::parse("fuzz.yaml", &text, Path::new(""));
    if let Err(error) = targets.and_then(|all| all.iter().try_for_each(|one| one.read(|_| Ok(()))))
    {
        assert!(error.message().contains("fuzz.yaml"), "{error}");
    }
}

fn utf8(data: String) -> TextData {
    TextData {
        data,
        encoding: Encoding::Utf8,
    }
}

/// No answer makes a probe panic, and no path or redirect can add a line to a request.
pub fn probe(data: &[u8]) {
    let mut rest = data;
    let _ = Response::read(|buffer| rest.read(buffer));

    if grpc::check(&mut Replay(data), "a:1", "").is_ok() {
        assert!(data.contains(&0x08) && data.len() >= 2 * 9 + 7);
    }

    let text = String::from_utf8_lossy(data);
    let start = Url {
        is_https: false,
        address: ([10, 0, 0, 1], 80).into(),
        target: request_target(&text),
    };
    for url in start.follow(&text).iter().chain([&start]) {
        assert!(url.target.starts_with('/') && !url.target.contains(['\r', '\n']));
        assert_eq!(url.address.ip(), start.address.ip());
    }
}

/// A server that sends these bytes, whatever it is told.
struct Replay<'a>(&'a [u8]);

impl Read for Replay<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Replay<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The first line chooses the edits; the rest is the manifest.
pub fn manifest(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (choices, text) = text.split_once('\n').unwrap_or_default();
    let mut choices = choices.bytes();
    let _ = random_edits::edit_at_random(text, &mut |below| {
        usize::from(choices.next().unwrap_or(0)) % below
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn kept_inputs_pass() {
        type FuzzBody = fn(&[u8]);
        let targets: [(_, FuzzBody); 7] = [
            ("config", super::config),
            ("describe", super::describe),
            ("wiring", super::wiring),
            ("netlink", super::netlink),
            ("probe", super::probe),
            ("shell", super::shell),
            ("manifest", super::manifest),
        ];
        for (name, target) in targets {
            let folder = std::fs::read_dir(format!(
                "{}/tests/data/fuzz/{name}",
                env!("CARGO_MANIFEST_DIR")
            ))
            .unwrap();
            assert!(
                folder
                    .map(|entry| target(&std::fs::read(entry.unwrap().path()).unwrap()))
                    .count()
                    > 0
            );
        }
    }
}
