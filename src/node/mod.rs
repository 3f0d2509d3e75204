//! All that runs on a node, and so all that is in the slim binary.

pub mod cli;
pub mod net;
pub mod render;
pub mod run;
