//! The bytes that several kinds of request share.

use nix::libc;

use crate::node::net::node::Family;

/// An attribute: its length, its kind, and its value, padded to four bytes.
pub fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = value.len() + 4;
    let mut bytes = [&(length as u16).to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(length.next_multiple_of(4), 0);
    bytes
}

pub fn family_byte(family: Family) -> u8 {
    match family {
        Family::V4 => libc::AF_INET as u8,
        Family::V6 => libc::AF_INET6 as u8,
    }
}

/// An index of 0 asks about no link in particular.
pub fn link_request(index: u32) -> Vec<u8> {
    let mut request = [0, index, 0, 0].map(u32::to_ne_bytes).concat();
    request.extend(attribute(
        libc::IFLA_EXT_MASK,
        &libc::RTEXT_FILTER_SKIP_STATS.to_ne_bytes(),
    ));
    request
}
