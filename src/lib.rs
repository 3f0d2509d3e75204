//! podinit hands a Kubernetes pod the address of a named NIC, or says why it cannot.
//!
//! The product is the `podinit` program, and the library's only public item runs it.
//! [`node`] is what runs in a pod. `tool` is what runs on a workstation, and the slim build leaves it out.

mod base;
mod node;
#[cfg(feature = "manifests")]
mod tool;

#[cfg(fuzzing)]
pub use tool::fuzz;

/// Runs podinit with the process's arguments, and returns its exit status.
pub fn run() -> std::process::ExitCode {
    #[cfg(feature = "manifests")]
    if tool::cli::is_asked_for() {
        return node::cli::run_with(tool::cli::dispatch);
    }
    node::cli::run_with(node::cli::dispatch)
}
