//! How podinit is wired into a pod: what the user asks for, and the changes that it takes.
//!
//! [`Settings`] come from flags or from a wiring file, and become a checked [`WiringSpec`]. For one pod, [`Targets`] are
//! chosen and the defaults worked out. [`plan`] then gives a [`Plan`], and changes nothing itself. A [`Record`] stores what a plan did.

pub mod env_copy;
pub mod existing;
pub mod file;
pub mod layout;
pub mod start_log;
pub mod template_files;

mod arguments;
mod defaults;
mod flag_conflicts;
mod holding;
mod image_command;
mod init_container;
mod input_mount;
mod network;
mod new_args;
mod place;
pub mod placeholders;
mod plan;
mod pod_plan;
mod probes;
mod reads;
mod record;
mod requirement;
mod resources;
mod settings;
mod spec;
mod target_plan;
mod targets;
mod template_source;
mod templates;
mod usage;
mod warnings;

pub use arguments::HandlerWrappers;
pub use image_command::ImageCommand;
pub use init_container::{OwnContainer, empty_dir, writable_mount};
pub use input_mount::InputMount;
pub use layout::POD_FIELDS;
pub use network::NetworkPlan;
pub use new_args::BEFORE_A_SCRIPT;
pub use place::Place;
pub use plan::{Change, Plan, Sources, TargetPlan};
pub use pod_plan::{images_to_inspect, plan};
pub use probes::{Prober, SECONDS_TO_START};
pub use record::{ANNOTATION, CopySource, Record, SetField, WiredContainer};
pub use requirement::{Requirement, reference};
pub use resources::Resources;
pub use settings::{ContainerSettings, Seccomp, Settings, parse_image};
pub use spec::WiringSpec;
pub use targets::Targets;
pub use templates::{GeneratedConfigMap, NEVER_EXECS, Templates};
pub use usage::{LOOPBACK, Usage, refuse_typing_slips};
