//! The names of the parameters that a capture reads from files, without those files.
//!
//! The initialisers load parameters by name, and the runtime reads them in that order. So a file
//! whose reads have exactly the sizes of one scope's parameters is that scope's archive.

use foldhash::HashMap;
use halscope_ir::{Module, Value};

use super::host::constant;

/// By file, the record and the length of each read.
pub(super) type FileReads = HashMap<u64, Vec<(u64, u64)>>;

/// By record, the name of the parameter that it reads.
pub(super) fn names(module: &Module, reads: &FileReads) -> HashMap<u64, String> {
    let scopes = scopes(module).unwrap_or_default();
    let mut names = HashMap::default();
    for reads in reads.values() {
        let lengths = || reads.iter().map(|&(_, length)| length);
        let mut fitting =
            (scopes.values()).filter(|loads| loads.iter().map(|&(_, size)| size).eq(lengths()));
        if let (Some(loads), None) = (fitting.next(), fitting.next()) {
            let named = reads.iter().zip(loads);
            names.extend(named.map(|(&(record, _), &(name, _))| (record, name.to_owned())));
        }
    }
    names
}

/// By scope, the name and the size of each parameter that is loaded. None if any is not constant.
fn scopes(module: &Module) -> Option<HashMap<&str, Vec<(&str, u64)>>> {
    let mut scopes = HashMap::<_, Vec<_>>::default();
    for load in (module.ops()).filter(|op| op.name() == "stream.cmd.parameter.load") {
        let [scope, keys, _offsets, sizes, _wait] = load.operand_groups()?;
        let scope = scope.first().map_or(Some(""), |&scope| text(scope))?;
        for (key, size) in keys.into_iter().zip(sizes) {
            (scopes.entry(scope).or_default()).push((text(key)?, constant(size)? as u64));
        }
    }
    Some(scopes)
}

fn text(value: Value<'_>) -> Option<&str> {
    value.producer()?.attribute("value")?.as_str()
}
