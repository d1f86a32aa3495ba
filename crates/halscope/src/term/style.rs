//! Colours, which reach stdout only on a terminal that wants them.

use std::fmt::{self, Display};
use std::io;
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

pub(crate) const HEADING: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
/// Kernels, ports and other names.
pub(crate) const NAME: Style = AnsiColor::Cyan.on_default();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const NOTE: Style = AnsiColor::Blue.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const ERROR: Style = AnsiColor::Red.on_default().bold();

static COLOURED: LazyLock<bool> =
    LazyLock::new(|| AutoStream::choice(&io::stdout()) != ColorChoice::Never);

/// Whether stdout takes colours, for printers too hot to [`paint`] each value.
pub(crate) fn is_coloured() -> bool {
    *COLOURED
}

/// Shows `value` in `style` on stdout. Width and alignment apply to the value alone.
pub(crate) fn paint(style: Style, value: impl Display) -> impl Display {
    fmt::from_fn(move |f| {
        if !*COLOURED {
            return value.fmt(f);
        }
        write!(f, "{style}")?;
        value.fmt(f)?;
        write!(f, "{style:#}")
    })
}
