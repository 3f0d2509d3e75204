//! A value that cannot stay text where it stands, in a script or a config file.

#[derive(Debug, Clone, Copy)]
pub struct Refusal<Cause> {
    /// The value's number.
    pub value: usize,
    pub cause: Cause,
}
