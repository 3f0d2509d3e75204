//! The bodies of the fuzz targets. The tests replay the inputs that once broke them.

use crate::net::netlink::{decode, route};
use crate::patch::emit::random_edits;
use crate::render::prepare;
use crate::render::shell::{Piece, assemble};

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
                value: (n % 2 == 1).then_some(n),
                items: None,
            })
            .collect();
        assemble(&pieces).err().map(|refusal| refusal.value)
    };
    outcome(&str::to_owned);
    assert_eq!(
        outcome(&|value| format!("{value};")),
        outcome(&|_| "a b".into())
    );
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
        type Target = fn(&[u8]);
        let targets: [(_, Target); 3] = [
            ("netlink", super::netlink),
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
