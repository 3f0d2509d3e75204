//! kubelet's expansion of `$(NAME)` and `$$` in a container's command, args and env values.

use crate::base::input::MIB;

/// Linux starts no program with more in its arguments and variables. References that multiply are followed no further.
pub const LARGEST_ENVIRONMENT: usize = 6 * MIB;

/// Words that come out of the expansion as they are now.
pub fn escape_all(words: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let words = words.into_iter();
    words.map(|word| word.as_ref().replace('$', "$$")).collect()
}

/// The names that `text` refers to.
pub fn references(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    expand(text, |name| {
        names.push(name.to_owned());
        None
    });
    names
}

/// Turns each `$$(NAME)` of these names back into a reference.
pub fn unescape(text: &str, names: &[String]) -> String {
    let mut pieces = text.split("$$");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_ours = |name| piece.starts_with(&format!("({name})"));
        result += if names.iter().any(is_ours) { "$" } else { "$$" };
        result += piece;
    }
    result
}

/// Expands `text`, leaving a reference as it stands where `lookup` has no value.
pub fn expand(text: &str, mut lookup: impl FnMut(&str) -> Option<String>) -> String {
    let mut result = String::new();
    let mut rest = text;
    // Once a search for `)` has failed it is not repeated, so that a long run of `$(` stays linear.
    let mut may_close = true;
    while let Some((before, after)) = rest.split_once('$') {
        result += before;
        rest = after;
        if let Some(after) = rest.strip_prefix('$') {
            result.push('$');
            rest = after;
            continue;
        }
        if may_close
            && result.len() <= LARGEST_ENVIRONMENT
            && let Some(opened) = rest.strip_prefix('(')
        {
            if let Some((name, after)) = opened.split_once(')') {
                result += &lookup(name).unwrap_or_else(|| format!("$({name})"));
                rest = after;
                continue;
            }
            may_close = false;
        }
        result.push('$');
    }
    result + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_kubelet() {
        let lookup = |name: &str| {
            if name == "A" {
                Some("1".to_owned())
            } else {
                None
            }
        };
        assert_eq!(
            expand("$(A) $$(A) $$$(A) $(B) $A $() $(A $", lookup),
            "1 $(A) $1 $(B) $A $() $(A $"
        );
        assert_eq!(expand(&escape_all(["$(A) $$ $"])[0], lookup), "$(A) $$ $");
        assert_eq!(
            unescape("$$(A) $$$$(A) $$$(A) $$(B)", &["A".into()]),
            "$(A) $$$(A) $$$(A) $$(B)"
        );
    }
}
