//! `${NAME}`, which envsubst and its like fill in, and podinit does not.

use super::source::{Source, SourcePart};
use super::{Job, Template, shell};
use crate::base::wording::is_shell_name;

impl Job {
    /// A warning for each template that seems to be written for such a tool.
    pub fn envsubst_warnings(&self) -> Vec<String> {
        let variables = self.values.names();
        let warnings = self
            .templates
            .iter()
            .filter_map(|one| warning(one, &variables));
        warnings.collect()
    }
}

fn warning(template: &Template, variables: &[String]) -> Option<String> {
    if template.is_script || shell::is_script(template.output_name(), template.text.trim_start()) {
        return None;
    }
    let text = &*template.text;
    if !text.contains("${") {
        return None;
    }
    let source = Source::new(text);
    let stretches: Vec<&str> = source
        .parts()
        .filter_map(|part| match part {
            SourcePart::Text(range)
                if text[range.clone()].contains("${") && !source.is_raw(&range) =>
            {
                Some(&text[range])
            }
            _ => None,
        })
        .collect();
    let after_openers = stretches.iter().flat_map(|text| text.split("${").skip(1));
    let mut names = after_openers.filter_map(|rest| rest.split(['}', ':']).next());
    let (name, map) = match names
        .clone()
        .find(|&name| variables.iter().any(|one| one == name))
    {
        Some(name) => (name, "vars"),
        // Many programs have placeholders of their own, but seldom in capitals.
        None if stretches == [text] => {
            let is_variable =
                |name: &&str| is_shell_name(name) && *name == name.to_ascii_uppercase();
            (names.find(is_variable)?, "env")
        }
        None => return None,
    };
    Some(format!(
        "{}: ${{{name}}} is left as it is; write {{{{ {map}.{name} }}}}, or put it in {{% raw %}}…{{% endraw %}} if the program fills it in",
        template.origin
    ))
}
