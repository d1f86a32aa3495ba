//! Flags that take one of a few names.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// What `--deny` turns into a failure.
#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Deny {
    Warnings,
}

/// Parses a flag that takes one of `choices`, each with its name and any help.
pub(crate) fn one_of<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (impl Into<PossibleValue>, T)>,
) -> impl TypedValueParser<Value = T> {
    let choices = Vec::from_iter(choices.into_iter().map(|(name, it)| (name.into(), it)));
    let names = Vec::from_iter(choices.iter().map(|choice| choice.0.clone()));
    PossibleValuesParser::new(names).map(move |name| {
        let choice = choices.iter().find(|choice| choice.0.get_name() == name);
        choice.expect("clap takes only the names given").1
    })
}
