//! `[[NAMESPACE/]KIND/]NAME`, where each part may be a glob.

use std::str::FromStr;

use glob::{MatchOptions, Pattern};

use super::{Object, kind};

#[derive(Clone, PartialEq)]
pub struct ObjectPattern {
    text: String,
    namespace: Option<Pattern>,
    kind: Option<Pattern>,
    name: Pattern,
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

impl FromStr for ObjectPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let parts: Result<Vec<Pattern>, _> = text.rsplitn(3, '/').map(Pattern::new).collect();
        let mut parts = parts
            .map_err(|error| format!("it is not a glob: {}", error.msg))?
            .into_iter();
        Ok(Self {
            text: text.into(),
            name: parts.next().unwrap_or_default(),
            kind: parts.next(),
            namespace: parts.next(),
        })
    }
}

impl ObjectPattern {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_glob(&self) -> bool {
        is_glob(&self.text)
    }

    pub fn exact_name(&self) -> Option<&str> {
        let name = self.name.as_str();
        if is_glob(name) { None } else { Some(name) }
    }

    /// Whether it names a kind that has pods only now and then.
    pub fn is_for_jobs(&self) -> bool {
        let spells = |kind| {
            self.kind
                .as_ref()
                .is_some_and(|own| kind::is_spelling_of(own.as_str(), kind))
        };
        spells("Job") || spells("CronJob")
    }

    /// A kind may have any of kubectl's spellings.
    pub fn matches(&self, object: Object) -> bool {
        object
            .names()
            .any(|name| self.matches_name(object.namespace(), object.kind, name))
    }

    /// Whether it matches the workload of this kind and name, or the CronJob that made it.
    pub fn matches_maker(&self, namespace: &str, kind: &str, name: &str) -> bool {
        // A CronJob names its Jobs after itself and the minute.
        let cron_job = name
            .rsplit_once('-')
            .filter(|(_, minute)| kind == "Job" && minute.parse::<u64>().is_ok());
        self.matches_name(namespace, kind, name)
            || cron_job.is_some_and(|(name, _)| self.matches_name(namespace, "CronJob", name))
    }

    /// Whether a pod of this name would be the workload's. That is all there is to go by in an event.
    pub fn fits_pod_name(&self, namespace: &str, pod: &str) -> bool {
        // The parts that controllers add have no vowels.
        let without_end = |name: &str| {
            Some(
                name.rsplit_once('-')
                    .filter(|(_, end)| !end.contains(['a', 'e', 'i', 'o', 'u']))?
                    .0
                    .to_owned(),
            )
        };
        let owner = without_end(pod);
        let above = owner
            .as_deref()
            .and_then(|owner| without_end(owner).filter(|above| owner.len() > above.len() + 7));
        let fits = |name: &String| {
            kind::workload_kinds()
                .any(|kind| kind != "Pod" && self.matches_name(namespace, kind, name))
        };
        owner.iter().chain(&above).any(fits)
    }

    pub fn matches_name(&self, namespace: &str, kind: &str, name: &str) -> bool {
        let any_case = MatchOptions {
            case_sensitive: false,
            ..MatchOptions::new()
        };
        self.name.matches(name)
            && self
                .namespace
                .as_ref()
                .is_none_or(|wanted| wanted.matches(namespace))
            && self.kind.as_ref().is_none_or(|wanted| {
                wanted.matches_with(kind, any_case) || kind::is_spelling_of(wanted.as_str(), kind)
            })
    }
}
