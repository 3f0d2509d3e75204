//! `<podinit:NAME>`, the text that stands for a handed-over variable in a pod.
//!
//! `patch` makes it the variable's value. kubelet then spreads it through args and other variables by its own
//! rules, and podinit puts the real value in its place. What goes round podinit gets no plausible wrong address.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// A variable of this prefix keeps the value that a placeholder took the place of, for a `--set` to read.
pub const REPLACED_PREFIX: &str = "PODINIT_OLD_";
/// A variable of this prefix holds a field of the pod, where a container may have its own variable of that name.
pub const POD_FIELD_PREFIX: &str = "PODINIT_POD_";

/// How text refers to a variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// `$(NAME)`, as people write it for `podinit exec`.
    Reference,
    Placeholder,
}

impl Syntax {
    pub fn write(self, name: &str) -> String {
        match self {
            Self::Reference => format!("$({name})"),
            Self::Placeholder => format!("<podinit:{name}>"),
        }
    }

    /// Puts the variables' values into `text`. It makes one pass, so a value is never searched itself.
    pub fn fill(self, text: &OsStr, variables: &[(String, String)]) -> OsString {
        let marks: Vec<_> = variables
            .iter()
            .map(|(name, value)| (self.write(name), value))
            .collect();
        let mut result = Vec::new();
        let mut rest = text.as_bytes();
        while let Some((&byte, after_byte)) = rest.split_first() {
            let found = marks
                .iter()
                .find(|(mark, _)| rest.starts_with(mark.as_bytes()));
            if let Some((mark, value)) = found {
                result.extend_from_slice(value.as_bytes());
                rest = &rest[mark.len()..];
            } else {
                result.push(byte);
                rest = after_byte;
            }
        }
        OsString::from_vec(result)
    }
}
