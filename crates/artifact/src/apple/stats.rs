//! The statistics of a weight, as every format shows them.

use halscope_tensor::Stats;
use serde_json::{Value, json};

use crate::{Cell, Summary};

/// Adds a table whose rows go on with the statistics of a weight, after `columns`.
pub(super) fn stats_table<const N: usize>(
    summary: &mut Summary,
    title: impl Into<String>,
    columns: [&'static str; N],
    rows: impl Iterator<Item = ([Cell; N], Option<Stats>)>,
) {
    let columns = [&columns[..], &["min", "max", "mean", "zeros", "NaN", "inf"]].concat();
    let rows = rows.map(|(cells, stats)| cells.into_iter().chain(stats_cells(stats)).collect());
    summary.add_table(title.into(), columns, rows.collect());
}

/// The minimum, maximum, mean and zeros; and the NaNs and infinities, if there are any.
fn stats_cells(stats: Option<Stats>) -> [Cell; 6] {
    let Some(stats) = stats else {
        return [const { Cell::Empty }; 6];
    };
    let [min, max, mean] =
        [stats.min(), stats.max(), stats.mean()].map(|value| value.map(Cell::Float).into());
    let [nan, inf] = [stats.nan, stats.inf].map(|count| (count > 0).then_some(count).into());
    [min, max, mean, stats.zero.into(), nan, inf]
}

pub(super) fn stats_json(stats: Option<Stats>) -> Value {
    stats.map_or(Value::Null, |stats| {
        json!({
            "count": stats.count,
            "min": stats.min(),
            "max": stats.max(),
            "mean": stats.mean(),
            "zero": stats.zero,
            "nan": stats.nan,
            "inf": stats.inf,
        })
    })
}
