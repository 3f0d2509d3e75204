//! From a selector, values and templates to finished files.
//!
//! A [`Job`] runs each [`Template`] in the [`Engine`], with facts from a [`Host`]. `shell` and `config` then write each
//! value for the spot that it stands in, and `deliver` puts the files in place.

mod answers;
mod binary;
mod comparisons;
pub mod config;
mod config_filters;
mod config_marks;
mod deliver;
pub mod diagnose;
mod engine;
pub mod env;
mod envsubst;
pub mod errors;
mod expected;
pub mod facts;
mod file_args;
mod filters;
mod folders;
pub mod guard;
mod handover;
mod host;
mod job;
mod json;
mod literals;
pub mod load;
mod lock;
mod marks;
mod nic;
pub mod placeholder;
pub mod prepare;
mod quote;
pub mod refusal;
mod rendered;
pub mod report;
mod rewrite;
pub mod shell;
pub mod source;
mod spec;
pub mod template;
mod undefined;
mod values;
mod write;

pub use answers::Answers;
pub use deliver::{deliver, overwrite};
pub use file_args::FileArgs;
pub use folders::Folders;
pub use handover::Via;
pub use host::{Host, Process};
pub use job::Job;
pub use lock::lock;
pub use rendered::{Content, OUTPUT_LIMIT, PLAIN_SCRIPT, Rendered};
pub use spec::RenderSpec;
pub use template::Template;
pub use values::{ValueArgs, Values};
#[cfg(feature = "manifests")]
pub use {engine::Engine, expected::ExpectedFile, file_args::parse_mode};
