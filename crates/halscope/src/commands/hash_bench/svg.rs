//! The results as a plot: a panel for each back end and kind of memory, and in it a line for each
//! variant at its best width.

use std::collections::BTreeSet;
use std::io::{self, Write};

use halscope_hash::{Backend, Device};
use halscope_session::hashing::bench::{Measurement, Shape, fastest, group_by};

use super::text::show_count;
use crate::term::{Count, Safe};

const WIDTH: usize = 720;
const PANEL_HEIGHT: usize = 300;
/// The edges of a panel's plot.
const LEFT: f64 = 80.0;
const RIGHT: f64 = 590.0;
const TOP: f64 = 50.0;
const BOTTOM: f64 = 250.0;

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [&str; 5] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"];

pub(super) fn write(
    out: &mut impl Write,
    devices: &[(Backend, Device)],
    shape: Shape,
    results: &[Measurement],
) -> io::Result<()> {
    let right = results.iter().filter(|result| result.is_right());
    let panels = group_by(right, |result| (result.backend, result.setting.memory));
    let height = PANEL_HEIGHT * panels.len();
    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">
<title>BLAKE2b-256 of {shape}</title>
<rect width="100%" height="100%" fill="white"/>"#
    )?;
    for (i, panel) in panels.iter().enumerate() {
        let (backend, memory) = (panel[0].backend, panel[0].setting.memory.name());
        let device = devices.iter().find(|device| device.0 == backend);
        let name = escape(device.map_or("", |device| &device.1.name));
        writeln!(out, r#"<g transform="translate(0 {})">"#, i * PANEL_HEIGHT)?;
        writeln!(
            out,
            r#"<text x="{LEFT}" y="28" font-weight="bold">{backend}, {memory}: {name}</text>"#
        )?;
        write_panel(out, panel)?;
        writeln!(out, "</g>")?;
    }
    writeln!(out, "</svg>")
}

fn write_panel(out: &mut impl Write, panel: &[&Measurement]) -> io::Result<()> {
    let axes = Axes::new(panel);
    axes.write(out, panel[0].shape)?;
    let lines = group_by(panel.iter().copied(), |result| result.setting.variant);
    for (i, (line, colour)) in lines.into_iter().zip(COLOURS.iter().cycle()).enumerate() {
        let (variant, legend_y) = (line[0].setting.variant, TOP + 5.0 + 20.0 * i as f64);
        let points: Vec<_> = group_by(line, |result| result.count)
            .into_iter()
            .filter_map(fastest)
            .collect();
        let path: Vec<_> = points
            .iter()
            .map(|point| format!("{:.1},{:.1}", axes.x(point.count), axes.y(rate(point))))
            .collect();
        writeln!(out, r#"<g fill="{colour}">"#)?;
        writeln!(
            out,
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
            path.join(" ")
        )?;
        for point in points {
            let (x, y, rate) = (axes.x(point.count), axes.y(rate(point)), rate(point));
            writeln!(
                out,
                r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5"><title>{variant}: {rate:.1} MH/s</title></circle>"#
            )?;
        }
        writeln!(
            out,
            r#"<text x="{}" y="{legend_y}">● {variant}</text></g>"#,
            RIGHT + 20.0
        )?;
    }
    Ok(())
}

/// In MH/s.
fn rate(result: &Measurement) -> f64 {
    result.hashes_per_second() / 1e6
}

/// Counts across, evenly spaced; rates upwards, from zero.
struct Axes {
    counts: BTreeSet<usize>,
    /// The MH/s between grid lines, and how many such steps there are.
    step: u64,
    steps: u64,
}

impl Axes {
    fn new(panel: &[&Measurement]) -> Self {
        let highest = fastest(panel.iter().copied())
            .map_or(0.0, rate)
            .ceil()
            .max(1.0) as u64;
        let mut round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let step = round
            .find(|&step| highest.div_ceil(step) <= 6)
            .unwrap_or(highest);
        Self {
            counts: panel.iter().map(|result| result.count).collect(),
            step,
            steps: highest.div_ceil(step),
        }
    }

    fn x(&self, count: usize) -> f64 {
        let place = self.counts.range(..count).count() as f64 + 0.5;
        LEFT + (RIGHT - LEFT) * place / self.counts.len() as f64
    }

    fn y(&self, rate: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * rate / (self.step * self.steps) as f64
    }

    fn write(&self, out: &mut impl Write, shape: Shape) -> io::Result<()> {
        for rate in (0..=self.steps).map(|i| i * self.step) {
            let y = self.y(rate as f64);
            writeln!(out, r##"<path d="M{LEFT} {y:.1}H{RIGHT}" stroke="#ddd"/>"##)?;
            writeln!(
                out,
                r#"<text x="{}" y="{:.1}" text-anchor="end">{}</text>"#,
                LEFT - 8.0,
                y + 4.0,
                Count(rate)
            )?;
        }
        let mut label = |x: f64, y: f64, turn: i32, text: &str| {
            writeln!(
                out,
                r#"<text transform="translate({x:.1} {y}) rotate({turn})" text-anchor="middle">{text}</text>"#
            )
        };
        for &count in &self.counts {
            label(
                self.x(count),
                BOTTOM + 18.0,
                0,
                &show_count(count).to_string(),
            )?;
        }
        label(
            LEFT.midpoint(RIGHT),
            BOTTOM + 38.0,
            0,
            &format!("{} in a batch", shape.items()),
        )?;
        label(18.0, TOP.midpoint(BOTTOM), -90, "MH/s")
    }
}

fn escape(text: &str) -> String {
    Safe(text)
        .to_string()
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
