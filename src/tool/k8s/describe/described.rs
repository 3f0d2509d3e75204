//! An object that has been read from text.

use serde_json::{Value, json};

/// Stands for a name that the text does not give. No object can have it.
pub const UNNAMED: &str = "NAME";

pub struct Described {
    pub line: usize,
    pub value: Value,
}

impl Described {
    /// Stands for text that may show a fault, and is not understood.
    pub fn unread(line: usize) -> Self {
        Self {
            line,
            value: json!({ "unread": true }),
        }
    }
}
