//! Settings files: TOML whose keys are the options' long names.

use std::ffi::OsString;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::source::Source;
use crate::error::{Suggestion, Word};
use crate::options::{self, Given, Key, Opt, Takes};
use crate::{Origin, Problem, SpecError, Surroundings};

/// The settings in the file at `path`, in the order of their lines.
pub(super) fn parse(path: &Path, surroundings: &Surroundings) -> Result<Vec<Given>, SpecError> {
    let source =
        Source::new(&surroundings.text(path)?).map_err(|problem| problem.at(&Origin::File(path.to_owned())))?;
    let file = File { path, surroundings, source: &source };
    let table = DeTable::parse(&source.text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        // What follows the `=` may be a secret.
        let key = Word::from(source.line_text(at).split('=').next().unwrap_or_default().trim());
        let advice = "write TOML, such as `key = \"text\"`, `key = 4` or `key = true`";
        Problem::Syntax(format!("at {key}: {}; {advice}", error.message())).at(&file.origin(at))
    })?;

    let mut given = Vec::new();
    let mut seen = Vec::new();
    for (key, value) in in_order(table.get_ref()) {
        let origin = file.origin(key.span().start);
        let name = key.get_ref().replace('_', "-");
        let settings = || options::all().filter(|option| option.is_setting() && option.key != Key::Config);
        let option = settings().find(|option| option.long == name).ok_or_else(|| {
            let suggestion = Suggestion::new(&name, "", settings().map(|option| option.long));
            Problem::UnknownSetting(key.get_ref().as_ref().into(), suggestion).at(&origin)
        })?;
        if seen.contains(&option.key) {
            return Err(Problem::Ambiguous(key.get_ref().as_ref().into(), "it is set twice; keep one").at(&origin));
        }
        seen.push(option.key);
        file.add(option, value, &mut given)?;
    }
    Ok(given)
}

fn in_order<'t, 'i>(table: &'t DeTable<'i>) -> Vec<(&'t Spanned<toml::de::DeString<'i>>, &'t Spanned<DeValue<'i>>)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    entries
}

struct File<'a> {
    path: &'a Path,
    surroundings: &'a Surroundings<'a>,
    source: &'a Source,
}

impl File<'_> {
    fn origin(&self, offset: usize) -> Origin {
        Origin::line(self.path, self.source.line_number(offset))
    }

    fn add(&self, option: &Opt, value: &Spanned<DeValue>, given: &mut Vec<Given>) -> Result<(), SpecError> {
        let origin = self.origin(value.span().start);
        let text = |value: &Spanned<DeValue>| {
            scalar(option, value.get_ref()).map_err(|problem| problem.at(&self.origin(value.span().start)))
        };
        let mut push = |key, value: OsString, at: &Spanned<DeValue>| {
            given.push(Given { key, value, origin: self.origin(at.span().start) })
        };
        match (value.get_ref(), option.key) {
            (DeValue::Table(table), Key::Export | Key::SshOption | Key::Mca) => {
                for (name, value) in in_order(table) {
                    let (name, setting) = (name.get_ref(), text(value)?);
                    let origin = self.origin(value.span().start);
                    // A setting written below a table's heading lands in the table.
                    if options::all().any(|known| known.long == name.as_ref()) {
                        let advice = "it stands in a table but is a setting; move it above the first [heading]";
                        return Err(Problem::Ambiguous(name.as_ref().into(), advice).at(&origin));
                    }
                    if option.key == Key::Mca {
                        let translation =
                            options::translate_mca(name, setting.as_ref()).map_err(|problem| problem.at(&origin))?;
                        translation.into_iter().for_each(|(key, setting)| push(key, setting, value));
                    } else {
                        push(option.key, format!("{name}={setting}").into(), value);
                    }
                }
            }
            (_, Key::Mca) => {
                return Err(
                    Problem::MissingValue("mca".into(), "a table, such as `mca = { pml = \"ob1\" }`").at(&origin)
                );
            }
            (DeValue::Array(items), Key::Gpus) => {
                push(option.key, items.iter().map(text).collect::<Result<Vec<_>, _>>()?.join(",").into(), value);
            }
            (DeValue::Array(items), _) if matches!(option.takes, Takes::Words(_)) => {
                for item in items.iter() {
                    push(option.key, self.value(option, text(item)?), item);
                }
            }
            _ => push(option.key, self.value(option, text(value)?), value),
        }
        Ok(())
    }

    /// No shell has seen the value, so `~/` is expanded here. A file to read is found beside the settings.
    fn value(&self, option: &Opt, text: String) -> OsString {
        let is_path = matches!(option.takes, Takes::Path(_)) || option.key == Key::PreloadFiles;
        match (text.strip_prefix("~/"), self.surroundings.variable("HOME"), self.path.parent()) {
            (Some(rest), Some(home), _) if is_path => Path::new(home).join(rest).into(),
            (.., Some(folder)) if matches!(option.key, Key::Hostfile | Key::Topology) && !text.is_empty() => {
                folder.join(text).into()
            }
            _ => text.into(),
        }
    }
}

/// A single value as it would be typed after the option.
fn scalar(option: &Opt, value: &DeValue) -> Result<String, Problem> {
    match value {
        DeValue::String(text) if text.contains(['\0', char::REPLACEMENT_CHARACTER]) => Err(Problem::NotText),
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => match i64::from_str_radix(number.as_str(), number.radix()) {
            Ok(number) => Ok(number.to_string()),
            Err(_) => Err(Problem::Expected(number.as_str().into(), "a smaller number")),
        },
        DeValue::Float(number) => Ok(number.as_str().to_owned()),
        DeValue::Boolean(switch) if option.key == Key::SshOption => Ok(if *switch { "yes" } else { "no" }.to_owned()),
        DeValue::Boolean(switch) => Ok(switch.to_string()),
        _ => Err(Problem::MissingValue(option.long.into(), "`=` and one text in quotes, number, true or false")),
    }
}
