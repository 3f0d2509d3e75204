//! What a trial is for, and what it gives.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Verdict,
    Preview,
    /// Finding where made-up values of Secrets are refused. Nothing else that fails with them counts.
    FindRefusals,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TrialOutcome {
    /// Faults in branches that a pod may never take.
    pub warnings: Vec<String>,
    /// The handed-over variables. Only a preview fills this field and those below.
    pub variables: Vec<(String, String)>,
    /// Each file's name, and its content if that is text.
    pub files: Vec<(String, Option<String>)>,
    pub addresses: Vec<String>,
    /// Where the result rests on a guess that no mark shows.
    pub notes: Vec<String>,
    /// For [`Purpose::FindRefusals`], the first `file:line` of each template that refuses a value.
    pub refusals: Vec<String>,
}
