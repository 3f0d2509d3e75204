//! The pods that a Service leads to.

use std::collections::BTreeMap;

use serde_json::Value;

use super::value::pairs;

pub struct Service(pub Value);

impl Service {
    /// The labels that it selects, by key.
    pub fn selector(&self) -> BTreeMap<&str, &str> {
        pairs(&self.0["spec"]["selector"]).collect()
    }
}
