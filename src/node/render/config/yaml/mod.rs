//! YAML, as far as it decides whether a value stands in quotes, a comment, a block scalar or a plain scalar.

mod lexer;
mod spot;
mod types;
mod write;

pub use lexer::spots;
pub use spot::YamlSpot;
pub use write::write;
