//! Smaller texts that parse as modules again: one kernel alone, and all without the weights.

use std::collections::BTreeSet;

use crate::attribute::Source;
use crate::parse::is_name_byte;
use crate::{Attribute, Kernel, Module, Op};

/// How MLIR itself writes a constant that it leaves out.
const ELIDED: &str = "dense_resource<__elided__>";

/// Marks an excerpt whose kernel has the location of one of its dispatches.
const AT_SITE: &str = "halscope.at_site";

impl Module {
    /// Whether it is an [excerpt at a site](Kernel::excerpt_at).
    pub fn is_at_site(&self) -> bool {
        (self.ops().next()).is_some_and(|outermost| outermost.attribute(AT_SITE).is_some())
    }

    /// The text without the large constants of the host's code. Those inside kernels stay.
    pub fn without_weights(&self) -> String {
        let weights = self.weights.iter().map(|span| (span, ELIDED));
        let mut cuts: Vec<_> = (weights.chain(self.trailers.iter().map(|s| (s, "")))).collect();
        cuts.sort_by_key(|(span, _)| span.start);
        let (mut text, mut copied) = (String::new(), 0);
        for (span, replacement) in cuts {
            text.extend([&self.text[copied..span.start], replacement]);
            copied = span.end;
        }
        text += &self.text[copied..];
        text + &self.trailer_for(self.ops().filter(|op| op.name() == "hal.executable"))
    }

    /// The section with the resources that are used inside `executables`, if there are any.
    pub(crate) fn trailer_for<'m>(&'m self, executables: impl Iterator<Item = Op<'m>>) -> String {
        let resources: BTreeSet<(&String, &str)> = (executables.flat_map(Op::nested))
            .filter_map(|op| match op.attribute("value")? {
                Attribute::Elements(elements) => match &elements.source {
                    Source::Resource(name) => Some((name, self.slice(self.resources.get(name)?))),
                    Source::Literal(_) => None,
                },
                _ => None,
            })
            .collect();
        if resources.is_empty() {
            return String::new();
        }
        let entries: Vec<String> = (resources.into_iter())
            .map(|(name, bytes)| format!("      {}: {bytes}", quoted(name)))
            .collect();
        let entries = entries.join(",\n");
        format!("{{-#\n  dialect_resources: {{\n    builtin: {{\n{entries}\n    }}\n  }}\n#-}}\n")
    }

    /// The definitions of the aliases that `text` needs, in their order.
    pub(crate) fn aliases_for(&self, text: &str) -> String {
        let (mut needed, mut unread) = (BTreeSet::new(), vec![text]);
        while let Some(text) = unread.pop() {
            for start in memchr::memchr2_iter(b'#', b'!', text.as_bytes()) {
                let name = text[start + 1..].bytes();
                let len = name.take_while(|&b| is_name_byte(b) || b == b'-').count();
                if let Some((name, span)) = self.aliases.get_key_value(&text[start..=start + len])
                    && needed.insert((span.start, span.end, name))
                {
                    unread.push(self.slice(span));
                }
            }
        }
        (needed.into_iter())
            .map(|(start, end, name)| format!("{name} = {}\n", &self.text[start..end]))
            .collect()
    }
}

fn quoted(name: &str) -> String {
    let escaped = name.bytes().map(|byte| match is_name_byte(byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:02X}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

impl Kernel<'_> {
    /// A module that holds only this kernel's executable.
    pub fn excerpt(self) -> String {
        self.excerpt_with(self.located(), "")
    }

    /// The [excerpt](Self::excerpt), in which the kernel has the location of `site`.
    pub fn excerpt_at(self, site: Op) -> String {
        match site.location() {
            Some(location) => {
                let uses = self.module.uses_at(&location).flat_map(|row| [row, "\n"]);
                self.excerpt_with(site, &format!(" {{{AT_SITE}}}")) + &String::from_iter(uses)
            }
            None => self.excerpt(),
        }
    }

    /// The kernel gets the location of `site`, and the module gets the text `attributes`.
    fn excerpt_with(self, site: Op, attributes: &str) -> String {
        let location = &site.data().location;
        let (module, executable) = (self.module, self.executable());
        let (whole, own) = (&executable.data().text, &self.located().data().location);
        let location = if own.is_empty() || location.is_empty() {
            own
        } else {
            location
        };
        let [before, location, after] =
            [&(whole.start..own.start), location, &(own.end..whole.end)]
                .map(|span| module.slice(span));
        let body = format!(
            "\"builtin.module\"() ({{\n  {before}{location}{after}\n}}){attributes} : () -> ()\n"
        );
        module.aliases_for(&body) + &body + &module.trailer_for([executable].into_iter())
    }
}
