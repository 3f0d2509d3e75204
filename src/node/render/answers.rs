//! What the look-ups of one run gave, so that a later command can have the same.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::node::net::{Nic, Selector, Want};

/// The answers hold addresses and no other value. A selector may be made from a variable, so a question is known by its hash.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Answers {
    /// In the order of asking. An optional look-up may have given no address.
    addresses: Vec<(Question, Vec<Nic>)>,
    gateways: Vec<(Question, Option<IpAddr>)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Question(u64);

impl Question {
    pub fn addresses(selector: &Selector, want: Want) -> Self {
        Self::hash(selector, &format!("{want:?}"))
    }

    pub fn gateway(selector: &Selector, nic: &Nic) -> Self {
        Self::hash(selector, &nic.name)
    }

    fn hash(selector: &Selector, detail: &str) -> Self {
        let text = format!("{detail} {}", selector.written.to_words().join(" "));
        let [a, b, c, d, e, f, g, h, ..] = hmac_sha256::Hash::hash(text.as_bytes());
        Self(u64::from_be_bytes([a, b, c, d, e, f, g, h]))
    }
}

impl Answers {
    pub fn addresses(&self, question: Question) -> Option<&[Nic]> {
        let (_, nics) = self
            .addresses
            .iter()
            .find(|(asked, _)| *asked == question)?;
        Some(nics)
    }

    pub fn set_addresses(&mut self, question: Question, nics: Vec<Nic>) {
        self.addresses.retain(|(asked, _)| *asked != question);
        self.addresses.push((question, nics));
    }

    /// Returns `None` if that was not asked.
    pub fn gateway(&self, question: Question) -> Option<Option<IpAddr>> {
        let (_, gateway) = self.gateways.iter().find(|(asked, _)| *asked == question)?;
        Some(*gateway)
    }

    pub fn set_gateway(&mut self, question: Question, gateway: Option<IpAddr>) {
        self.gateways.push((question, gateway));
    }

    /// Every address that was given, the selected one first.
    pub fn nics(&self) -> impl Iterator<Item = &Nic> {
        self.addresses.iter().flat_map(|(_, nics)| nics)
    }

    /// The two answers to a question that both have asked, if they differ.
    pub fn difference<'a>(&'a self, other: &'a Self) -> Option<[&'a [Nic]; 2]> {
        let both = |(question, own): &'a (Question, Vec<Nic>)| {
            Some([own.as_slice(), other.addresses(*question)?])
        };
        let differ =
            |[own, others]: &[&[Nic]; 2]| own.iter().map(Nic::ip).ne(others.iter().map(Nic::ip));
        self.addresses.iter().filter_map(both).find(differ)
    }
}
