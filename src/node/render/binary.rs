//! The content of a file that is not text. A template can only encode or hash it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use minijinja::value::{Object, ObjectRepr};

use crate::base::diagnostic::Diagnostic;

#[derive(Debug)]
pub struct Binary {
    pub bytes: Vec<u8>,
    /// What to say if a template takes it for text.
    pub refusal: Diagnostic,
    /// An operator such as `~` has done so. It cannot fail there, so the run fails afterwards.
    pub was_used_as_text: AtomicBool,
}

impl Object for Binary {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn render(self: &Arc<Self>, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.was_used_as_text.store(true, Ordering::Relaxed);
        Ok(())
    }
}
