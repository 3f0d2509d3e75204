//! How podinit is wired into a pod: what the user asks for, and the changes that it takes.
//!
//! [`Settings`] come from flags or from a wiring file, and become a checked [`WiringSpec`]. [`plan`] turns that into a
//! [`Plan`] for one pod, and changes nothing itself. A [`Record`] stores what a plan did.

pub mod env_copy;
pub mod existing;
pub mod file;
pub mod layout;
pub mod template_files;

mod arguments;
mod image_command;
mod init_container;
mod input_mount;
mod place;
mod plan;
mod probes;
mod record;
mod requirement;
mod resources;
mod settings;
mod spec;
mod target;
mod templates;
mod warnings;

pub use image_command::ImageCommand;
pub use init_container::{OwnContainer, POD_FIELDS, empty_dir, writable_mount};
pub use input_mount::InputMount;
pub use place::Place;
pub use plan::{Change, Plan, Sources, TargetPlan, images_to_inspect, plan};
pub use probes::{Prober, listens_on};
pub use record::{ANNOTATION, Record, WiredContainer};
pub use requirement::Requirement;
pub use resources::Resources;
pub use settings::{ContainerSettings, Settings, parse_image};
pub use spec::WiringSpec;
pub use templates::{GeneratedConfigMap, Templates};

pub use warnings::from_trial;
