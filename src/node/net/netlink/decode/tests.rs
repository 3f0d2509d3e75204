//! The netlink decoders on damaged messages.

use super::super::request::attribute;
use super::*;

fn link_message(extra: &[u8]) -> Vec<u8> {
    let flags = (libc::IFF_UP | libc::IFF_LOWER_UP) as u32;
    let header = [0, 7, flags, 0].map(u32::to_ne_bytes).concat();
    [header, attribute(IFLA_IFNAME, b"ens33\0"), extra.to_vec()].concat()
}

fn address_message(extra: &[u8]) -> Vec<u8> {
    let header = [[libc::AF_INET as u8, 24, 0x80, 0], 7u32.to_ne_bytes()].concat();
    [header, attribute(IFA_LOCAL, &[10, 9, 0, 5]), extra.to_vec()].concat()
}

#[test]
fn unknown_truncated_and_oversized_attributes_leave_the_rest_readable() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut extra = Vec::new();
        for _ in 0..rng.usize(1..5) {
            let value: Vec<u8> = (0..rng.usize(..40)).map(|_| rng.u8(..)).collect();
            extra.extend(attribute(rng.u16(100..0x3fff), &value));
        }
        match rng.u8(..3) {
            0 => extra.truncate(rng.usize(..extra.len())),
            1 => extra[..2].copy_from_slice(&rng.u16(400..).to_ne_bytes()),
            _ => {}
        }
        let link = link(&link_message(&extra)).unwrap();
        assert_eq!(
            (link.index, link.name.as_str(), link.state),
            (7, "ens33", LinkState::Up)
        );
        assert_eq!(
            address(&address_message(&extra)).unwrap().net.to_string(),
            "10.9.0.5/24"
        );
    }
}

#[test]
fn known_attributes_of_any_size_never_give_a_made_up_address() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let value: Vec<u8> = (0..rng.usize(..24)).map(|_| rng.u8(..12)).collect();
        let kind = rng.u16(..60);
        let mut message = address_message(&attribute(kind, &value));
        message.truncate(rng.usize(..message.len() + 20));
        if let Some(address) = address(&message) {
            let whole_local = kind == IFA_LOCAL && value.len() == 4 || kind == IFA_ADDRESS;
            assert!(whole_local || address.net.to_string() == "10.9.0.5/24");
        }
        assert_eq!(
            super::super::route::decode(&message).is_some(),
            message.len() >= 12
        );
        assert!(link(&link_message(&attribute(kind, &value))).is_some() || kind == IFLA_IFNAME);
        assert!(messages(&message).all(|m| m.payload.len() + HEADER <= message.len()));
    }
}
