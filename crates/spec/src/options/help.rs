//! The options as clap's arguments, for the help, the man page, completions and the subcommands.

use std::ffi::OsString;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, ValueHint};

use super::{GROUPS, Given, Key, Opt, Takes, all, translate_mca};
use crate::{Origin, SpecError};

/// The options that `wanted` picks, each under its heading.
pub fn arguments(wanted: impl Fn(Key) -> bool) -> Vec<Arg> {
    let options = GROUPS.iter().flat_map(|(heading, options)| options.iter().map(move |option| (*heading, option)));
    options
        .filter(|(_, option)| wanted(option.key))
        .map(|(heading, option)| argument(option).help_heading(heading))
        .collect()
}

fn argument(option: &Opt) -> Arg {
    let argument = Arg::new(option.long).long(option.long).short(option.short).help(option.help);
    let valued = argument.clone().action(ArgAction::Append).value_parser(clap::value_parser!(OsString));
    match option.takes {
        Takes::Nothing if option.key == Key::Verbose => argument.action(ArgAction::Count),
        Takes::Nothing => argument.action(ArgAction::SetTrue).overrides_with(option.long),
        Takes::Word(name) | Takes::Words(name) => valued.value_name(name).value_hint(ValueHint::Other),
        Takes::Path(name @ "DIR") => valued.value_name(name).value_hint(ValueHint::DirPath),
        Takes::Path(name) => valued.value_name(name).value_hint(ValueHint::FilePath),
        Takes::Choice(choices) => {
            let help = format!("{}: {}", option.help, choices.join(", ").replacen(',', " (default),", 1));
            valued.value_name("HOW").value_parser(Offered(choices)).hide_possible_values(true).help(help)
        }
        Takes::Pair => valued.value_names(["K", "V"]).value_hint(ValueHint::Other),
    }
}

/// Shows clap the usual values, but leaves the checking, and other launchers' forms, to the settings.
#[derive(Clone)]
struct Offered(&'static [&'static str]);

impl TypedValueParser for Offered {
    type Value = OsString;

    fn parse_ref(&self, _: &clap::Command, _: Option<&Arg>, value: &std::ffi::OsStr) -> Result<OsString, clap::Error> {
        Ok(value.to_owned())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(PossibleValue::new)))
    }
}

/// The options among `matches` that came from [`arguments`].
pub fn given(matches: &ArgMatches) -> Result<Vec<Given>, SpecError> {
    let typed =
        matches.ids().map(clap::Id::as_str).filter(|id| matches.value_source(id) == Some(ValueSource::CommandLine));
    let mut given = Vec::new();
    for option in typed.filter_map(|id| all().find(|option| option.long == id)) {
        let origin = Origin::Name(format!("--{}", option.long));
        let values: Vec<OsString> = match option.takes {
            Takes::Nothing if option.key == Key::Verbose => vec![matches.get_count(option.long).to_string().into()],
            Takes::Nothing => vec!["true".into()],
            _ => matches.get_many(option.long).into_iter().flatten().cloned().collect(),
        };
        let mut pairs = Vec::new();
        if option.takes == Takes::Pair {
            for [name, value] in values.as_chunks().0 {
                pairs.extend(translate_mca(&name.to_string_lossy(), value).map_err(|problem| problem.at(&origin))?);
            }
        } else {
            pairs.extend(values.into_iter().map(|value| (option.key, value)));
        }
        given.extend(pairs.into_iter().map(|(key, value)| Given { key, value, origin: origin.clone() }));
    }
    Ok(given)
}
