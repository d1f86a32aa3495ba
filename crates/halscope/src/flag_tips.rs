//! Tips for a user who gives one command a flag of another.

use clap::Command;
use clap::error::{ContextKind, ContextValue, ErrorKind};

const SELECTOR: &str = "--step --dispatch --kernel --scope --upstream-of --downstream-of";

/// Commands, flags that they lack, and what does the job there.
const INSTEAD: [(&str, &str, &str); 18] = [
    (
        "explain isolate",
        SELECTOR,
        "it takes one dispatch, by --dispatch or --step; `halscope steps` has the whole \
         selector, and shows both numbers",
    ),
    (
        "run",
        SELECTOR,
        "it runs the whole capture; `halscope trace` shows chosen dispatches",
    ),
    (
        "rewrite",
        SELECTOR,
        "--until STEP cuts a capture short, and `halscope isolate` keeps one dispatch",
    ),
    (
        "info check diff compare shake export",
        SELECTOR,
        "it takes the whole capture; `halscope rewrite --until STEP` cuts one short, \
         and `halscope isolate` keeps one dispatch",
    ),
    (
        "info steps check extract",
        "--remap",
        "`halscope rewrite --remap OLD=NEW` points the capture at the right file",
    ),
    ("rewrite", "--ir", "--attach-ir stores the IR in the copy"),
    ("dump", "--json", "--format=jsonl prints JSON Lines"),
    (
        "record isolate rewrite repair",
        "--json",
        "its answer is a file; `halscope info --json` describes a capture",
    ),
    (
        "report export",
        "--json",
        "its answer is a file; info, steps, check, verify, compare and profile take --json",
    ),
    ("trace", "-o --out", "--save DIR saves the tensors"),
    ("inspect", "-o --out", "--extract DIR writes what is inside"),
    ("run", "--save", "-o DIR saves the results"),
    ("run", "--result", "--output N chooses a result"),
    (
        "run",
        "--reference",
        "--expect FILE checks the results, and `halscope compare --reference` each layer",
    ),
    (
        "explain",
        "--output",
        "--result N chooses among the dispatch's results",
    ),
    (
        "diff compare profile",
        "--against",
        "name the second capture after the first",
    ),
    ("compare profile", "--all", "--json lists all"),
    (
        "verify",
        "--atol --rtol",
        "each element's error bound comes from the IR; --library-allowance scales a part of it",
    ),
];

/// Replaces clap's own tip, which would suggest passing the flag on after `--`, or using another
/// flag that is only spelt alike.
pub(crate) fn with_tip(mut usage: clap::Error, root: &Command, command: &str) -> clap::Error {
    if usage.kind() == ErrorKind::UnknownArgument
        && let Some(ContextValue::String(flag)) = usage.get(ContextKind::InvalidArg)
        && let Some(tip) = tip(root, command, flag)
    {
        usage.remove(ContextKind::SuggestedArg);
        let tips = ContextValue::StyledStrs(vec![tip.into()]);
        usage.insert(ContextKind::Suggested, tips);
    }
    usage
}

fn tip(root: &Command, command: &str, flag: &str) -> Option<String> {
    let has = |list: &str, word| list.split(' ').any(|each| each == word);
    let mut known = INSTEAD.iter();
    if let Some((.., instead)) = known.find(|it| has(it.0, command) && has(it.1, flag)) {
        return Some((*instead).to_owned());
    }
    let long = Some(flag.strip_prefix("--")?);
    let takes_it = |it: &&Command| it.get_arguments().any(|arg| arg.get_long() == long);
    let takers = root.get_subcommands().filter(takes_it);
    let names = Vec::from_iter(takers.map(Command::get_name));
    (!names.is_empty()).then(|| format!("{flag} is a flag of: {}", names.join(", ")))
}
