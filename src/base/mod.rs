//! What both halves use: the error type, input, output and wording.

pub mod diagnostic;
pub mod input;
pub mod output;
#[cfg(test)]
pub mod prerequisite;
pub mod wording;
