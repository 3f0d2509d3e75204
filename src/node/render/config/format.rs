//! The kinds of file that podinit knows how to write a value into.

use super::characters::is_word;

/// A template may have one of these after the name that tells its format.
const TEMPLATE_SUFFIXES: [&str; 5] = [".j2", ".jinja", ".jinja2", ".tmpl", ".tpl"];

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Json,
    Toml,
    Yaml,
    Xml,
    Properties,
    /// Treated as unknown, but `e` and `tojson` are safe there.
    Html,
    #[default]
    Unknown,
    /// No file, but the value of a `--set`. Only a URL's user and password need care there.
    Variable,
}

/// `app.yaml` for `app.yaml.tmpl`.
pub fn without_template_suffix(name: &str) -> &str {
    let mut stripped = TEMPLATE_SUFFIXES
        .iter()
        .filter_map(|suffix| name.strip_suffix(suffix));
    stripped.next().unwrap_or(name)
}

impl Format {
    pub fn from_name(name: &str) -> Self {
        let (_, extension) = without_template_suffix(name)
            .rsplit_once('.')
            .unwrap_or_default();
        match extension.to_ascii_lowercase().as_str() {
            "json" | "jsonc" | "conflist" => Self::Json,
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            "xml" => Self::Xml,
            "properties" => Self::Properties,
            "html" | "htm" => Self::Html,
            _ => Self::Unknown,
        }
    }

    /// Whether podinit can escape a value for it.
    pub fn has_escapes(self) -> bool {
        !matches!(self, Self::Html | Self::Unknown | Self::Variable)
    }

    pub fn has_lists_and_maps(self) -> bool {
        matches!(self, Self::Json | Self::Toml | Self::Yaml)
    }

    pub fn is_markup(self) -> bool {
        matches!(self, Self::Xml | Self::Html)
    }

    /// Whether the text is right as it is, wherever it stands in such a file.
    pub fn takes_anywhere(self, text: &str) -> bool {
        let is_plain = is_word(text, "") && !text.contains("--");
        match self {
            Self::Json | Self::Toml => {
                let is_integer = text
                    .parse::<u32>()
                    .is_ok_and(|number| number.to_string() == text);
                is_integer || matches!(text, "true" | "false")
            }
            // Digits may be part of something that YAML reads as a number, as in `{{ major }}.{{ minor }}`.
            Self::Yaml => is_plain && text.starts_with(char::is_alphabetic),
            _ => is_plain,
        }
    }
}
