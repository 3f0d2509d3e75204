//! How far a value in a trial may be from the one in a pod.

use crate::tool::k8s::inside::{first_mark, unknown};

/// How far a trial's value may be from the pod's, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// A made-up address that fits the selector.
    Address,
    /// Another made-up fact of the node.
    Node,
    /// The pod's own value, unless something that the input does not show interferes, such as the image's `ENV`.
    Assumed,
    /// The trial has nothing but a mark.
    Marked,
}

/// A value that is certain has `None` for this. So the `max` of two options is the less certain one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Uncertainty {
    pub distance: Distance,
    /// What a preview shows in place of the value, such as `«unknown:hostname»`.
    pub mark: String,
}

pub fn uncertain(distance: Distance, name: &str) -> Option<Uncertainty> {
    Some(Uncertainty {
        distance,
        mark: unknown(name),
    })
}

/// The uncertainty of a text that may hold a mark.
pub fn of_text(text: &str) -> Option<Uncertainty> {
    first_mark(text).map(|mark| Uncertainty {
        distance: Distance::Marked,
        mark: mark.into(),
    })
}

pub fn is_beyond(uncertainty: &Option<Uncertainty>, distance: Distance) -> bool {
    uncertainty
        .as_ref()
        .is_some_and(|one| one.distance > distance)
}
