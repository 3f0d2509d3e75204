//! The one error type: what went wrong, what was seen, what to try, and the exit status.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum ExitStatus {
    Success = 0,
    /// The job could not be done, or `check` found something.
    Failure = 1,
    /// The command line is wrong, or `check` could not read an input.
    Usage = 2,
    /// `--watch` has seen another address. The number is sysexits.h's "try again".
    AddressChanged = 75,
    /// 126 and 127 are what a shell gives for a command that it cannot start.
    CannotExecute = 126,
    NotFound = 127,
}

/// An error. Its parts are boxed so that a `Result` stays small, which keeps the binary small too.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Diagnostic(Box<Parts>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Parts {
    message: String,
    source_line: Option<SourceLine>,
    seen: Vec<String>,
    advice: Vec<String>,
    status: ExitStatus,
}

/// The line of a file that a message is about.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct SourceLine {
    file: String,
    number: usize,
    text: String,
}

impl Diagnostic {
    pub fn new(message: String) -> Self {
        let status = ExitStatus::Failure;
        Self(Box::new(Parts {
            message,
            source_line: None,
            seen: Vec::new(),
            advice: Vec::new(),
            status,
        }))
    }

    /// Adds a fact that led to the error.
    pub fn saw(mut self, fact: impl Into<String>) -> Self {
        self.0.seen.push(fact.into());
        self
    }

    /// Adds a next step for the user to try.
    pub fn advise(mut self, advice: impl Into<String>) -> Self {
        self.0.advice.push(advice.into());
        self
    }

    pub fn with_source_line(mut self, file: &str, number: usize, text: String) -> Self {
        let file = file.into();
        self.0.source_line = Some(SourceLine { file, number, text });
        self
    }

    pub fn with_status(mut self, status: ExitStatus) -> Self {
        self.0.status = status;
        self
    }

    /// Puts what was being done, or where, before the message.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file and the number of the source line.
    #[cfg(feature = "manifests")]
    pub fn location(&self) -> Option<(&str, usize)> {
        let line = self.0.source_line.as_ref()?;
        Some((&line.file, line.number))
    }

    pub fn status(&self) -> ExitStatus {
        self.0.status
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        if let Some(SourceLine { number, text, .. }) = &self.0.source_line {
            write!(f, "\n  {number:>4} | {text}")?;
        }
        for fact in &self.0.seen {
            write!(f, "\n  seen: {fact}")?;
        }
        for advice in &self.0.advice {
            write!(f, "\n  try:  {advice}")?;
        }
        Ok(())
    }
}

impl<E: std::error::Error> From<E> for Diagnostic {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}

/// Adds context to the error in a `Result`.
pub trait Context<T> {
    fn context(self, context: &str) -> Result<T>;

    fn with_context(self, context: impl FnOnce() -> String) -> Result<T>;
}

impl<T, E: Into<Diagnostic>> Context<T> for Result<T, E> {
    fn context(self, context: &str) -> Result<T> {
        self.map_err(|error| error.into().context(context))
    }

    fn with_context(self, context: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| error.into().context(context()))
    }
}

/// A diagnostic with exit status 1, from a format string.
macro_rules! failure {
    ($($format:tt)*) => { $crate::base::diagnostic::Diagnostic::new(format!($($format)*)) };
}

/// A diagnostic for bad usage, from a format string.
macro_rules! usage {
    ($($format:tt)*) => {
        $crate::base::diagnostic::failure!($($format)*).with_status($crate::base::diagnostic::ExitStatus::Usage)
    };
}

/// Returns a `failure!`.
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::base::diagnostic::failure!($($format)*)) };
}

/// Returns a `usage!`.
macro_rules! bail_usage {
    ($($format:tt)*) => { return Err($crate::base::diagnostic::usage!($($format)*)) };
}

pub(crate) use bail;
pub(crate) use bail_usage;
pub(crate) use failure;
pub(crate) use usage;
