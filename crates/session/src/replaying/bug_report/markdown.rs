//! The report, as it can be pasted into an issue.

use std::fmt::{self, Display, Formatter};

use halscope_ir::Port;
use halscope_reference::Verdict;
use halscope_tensor::ShapedType;

use super::{BugReport, FUNCTION_FILE, Trial};
use crate::Hazard;

/// The most lines of a tool's log that are quoted.
const MAX_LOG_LINES: usize = 12;

impl BugReport {
    /// The overflow, as a sentence that starts in lower case.
    pub fn overflow_text(&self) -> Option<String> {
        let Hazard {
            operation, dtype, ..
        } = self.overflow.as_ref()?;
        let (name, line, dtype) = (&operation.operation, operation.line_text(), dtype.name());
        Some(format!(
            "{name}{line} overflows {dtype}, the type that the IR states"
        ))
    }

    /// Whether the fault shows in the function, as a sentence that starts in lower case.
    pub fn conclusion(&self) -> String {
        let outcome = match &self.trial {
            Trial::NotTried(reason) => return format!("the function was not tried: {reason}"),
            Trial::CompileFailed { .. } => return "the function does not compile".into(),
            Trial::RunFailed { ending, .. } => format!("iree-run-module {ending}"),
            Trial::Ran(verdict) => format!("its verdict is `{verdict}`"),
        };
        match self.trial {
            _ if self.shows_fault() => format!("the fault shows in the function: {outcome}"),
            Trial::Ran(Verdict::Exact | Verdict::Rounding) if self.has_fault() => {
                format!("the fault does not show in the function: {outcome}")
            }
            _ => format!("the function was tried: {outcome}"),
        }
    }
}

pub(super) struct Markdown<'a>(pub(super) &'a BugReport);

impl Display for Markdown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.0;
        let place = &report.original.place;
        writeln!(
            f,
            "# Kernel {}\n",
            code(place.kernel.as_deref().unwrap_or_default())
        )?;
        let dispatch = place.indices();
        write!(f, "`{FUNCTION_FILE}` is {dispatch} of a recorded run")?;
        if let Some(line) = &report.original.source_line {
            write!(f, ", compiled from {}", code(line))?;
        }
        writeln!(
            f,
            ". The inputs are those that it had there.\n\n## Verdict\n"
        )?;
        self.verdict(f)?;
        writeln!(f, "\n## Target and commands\n")?;
        self.commands(f)?;
        writeln!(f, "\n## Arrays\n")?;
        self.arrays(f)
    }
}

impl Markdown<'_> {
    fn verdict(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (report, judged) = (self.0, &self.0.original.judged);
        match &report.failure {
            Some(failure) => writeln!(f, "- In the recorded run: {}.", code(&failure.message))?,
            None => writeln!(f, "- In the recorded run it is **{}**.", judged.verdict)?,
        }
        for mismatch in &judged.mismatches {
            let (worst, count) = (&mismatch.worst, mismatch.wrong + mismatch.suspect);
            writeln!(
                f,
                "  - Result {}: {count} of {} elements are off, {}. The worst is {:?}: {}, not {}.",
                mismatch.write,
                mismatch.checked,
                mismatch.pattern.words,
                worst.index,
                worst.value,
                worst.expected,
            )?;
        }
        if let Some(overflow) = report.overflow_text() {
            writeln!(f, "  - But {}.", code(overflow))?;
        }
        if !judged.strays.is_empty() {
            writeln!(
                f,
                "  - It wrote outside its results, which these commands cannot see."
            )?;
        }
        if let Some(reason) = judged.reason.as_ref().filter(|_| report.failure.is_none()) {
            writeln!(f, "  - Not all was checked: {}.", code(reason))?;
        }
        writeln!(f, "- Alone: {}.", plain(report.conclusion()))?;
        if let Trial::CompileFailed { log } | Trial::RunFailed { log, .. } = &report.trial
            && !log.trim().is_empty()
        {
            writeln!(f, "\nThe tool printed:\n")?;
            for line in log.lines().take(MAX_LOG_LINES) {
                writeln!(f, "    {}", plain(line))?;
            }
        }
        Ok(())
    }

    fn commands(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.0;
        if report.flags.is_empty() {
            writeln!(f, "Add the flags that name your target.\n")?;
        }
        write!(f, "```sh\niree-compile {FUNCTION_FILE} -o dispatch.vmfb")?;
        for flag in &report.flags {
            write!(f, " \\\n  {}", shell_word(flag))?;
        }
        let device = shell_word(&format!("--device={}", report.device));
        write!(
            f,
            "\niree-run-module --module=dispatch.vmfb --function=main {device}"
        )?;
        for number in 0..report.arguments.len() {
            write!(f, " \\\n  --input=@in{number}.npy")?;
        }
        if let Some(reason) = &report.why_no_expected {
            return writeln!(
                f,
                "\n```\n\nThere are no expected results: {}.",
                code(reason)
            );
        }
        for number in 0..report.results.len() {
            write!(f, " \\\n  --expected_output=@expected{number}.npy")?;
        }
        writeln!(
            f,
            "\n```\n\nThe expected results are the function's in high precision, rounded once, with \
             0 for what it leaves undefined.\n`iree-run-module` compares them with a fixed \
             tolerance, and the verdicts above use each element's own error bound."
        )
    }

    fn arrays(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.0;
        writeln!(f, "| File | Type | In the kernel |\n|---|---|---|")?;
        let results = report
            .results
            .iter()
            .filter(|_| report.why_no_expected.is_none());
        let arguments = report.arguments.iter().enumerate().map(|it| ("in", it));
        for (stem, (number, port)) in
            arguments.chain(results.enumerate().map(|it| ("expected", it)))
        {
            let Port { inner, outer, .. } = port;
            let [inner, outer] = [inner, outer].map(ShapedType::to_string);
            let place = if port.was_strided {
                ", inside a larger tensor"
            } else {
                ""
            };
            writeln!(f, "| `{stem}{number}.npy` | `{outer}` | `{inner}`{place} |")?;
        }
        Ok(())
    }
}

/// Text from a file, on one line and unable to steer a terminal.
fn plain(text: impl Display) -> String {
    text.to_string().replace(char::is_control, " ")
}

/// Text from a file, in a span of code that it cannot end.
fn code(text: impl Display) -> String {
    format!("`{}`", plain(text).replace('`', "'"))
}

fn shell_word(word: &str) -> String {
    match word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "+,-./:=_".contains(c))
    {
        true => word.to_owned(),
        false => format!("'{}'", plain(word).replace('\'', r"'\''")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_a_file_stays_text() {
        assert_eq!(code("a`\n<b>"), "`a' <b>`");
        assert_eq!(shell_word("--cpu=a,+b"), "--cpu=a,+b");
        assert_eq!(shell_word("--cpu=$(a)'\n"), r"'--cpu=$(a)'\'' '");
    }
}
