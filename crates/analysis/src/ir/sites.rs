//! Which of the IR's dispatch sites each recorded dispatch came from.
//!
//! This is hard because the compiler merges equal kernels, and two sites can share their push
//! constants too. But a command buffer is recorded from one execution region, command for command.
//! So a command buffer is matched to the regions that have the same dispatches in the same order,
//! and the host's control flow then tells equal regions apart. If the remaining regions put a
//! dispatch on different lines, its site is only possible, not certain.

use foldhash::HashMap;

use super::host::{Host, Site};

/// What a capture records of one dispatch.
#[derive(Debug)]
pub(super) struct RecordedDispatch {
    pub(super) record: u64,
    pub(super) kernel: String,
    pub(super) constants: Vec<u32>,
    /// The length of each binding.
    pub(super) lengths: Vec<u64>,
}

impl RecordedDispatch {
    pub(super) fn is_from(&self, site: &Site) -> bool {
        self.has_constants_of(site) && agree(&site.lengths, &self.lengths)
    }

    pub(super) fn has_constants_of(&self, site: &Site) -> bool {
        site.kernel == self.kernel && agree(&site.constants, &self.constants)
    }
}

/// Whether `actual` has the values that the compiler knew.
fn agree<T: Copy + PartialEq>(known: &[Option<T>], actual: &[T]) -> bool {
    known.len() == actual.len()
        && (known.iter().zip(actual)).all(|(known, &actual)| known.is_none_or(|it| it == actual))
}

#[derive(Debug, Default)]
pub(super) struct Sites {
    /// The record of a command and the index of its site, in ascending order.
    by_record: Vec<(u64, usize)>,
    /// The same for commands whose line is uncertain, each with the first of its candidate sites.
    possible: Vec<(u64, usize)>,
    pub(super) last_function: Option<String>,
}

impl Sites {
    pub(super) fn of_record(&self, record: u64) -> Option<usize> {
        find(&self.by_record, record)
    }

    pub(super) fn possible_for(&self, record: u64) -> Option<usize> {
        find(&self.possible, record)
    }
}

fn find(sites: &[(u64, usize)], record: u64) -> Option<usize> {
    let at = sites.binary_search_by_key(&record, |&(record, _)| record);
    Some(sites[at.ok()?].1)
}

/// How a capture relates to the run that was recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Completeness {
    /// Nothing suggests that a part of the run is missing.
    Whole,
    /// It ends with a submission of dispatches, whose later commands may have been cut off.
    MaybeCut,
    /// Its only dispatch may have been taken from anywhere, with its bindings trimmed.
    MaybeIsolated,
}

/// Matches a capture's batches to regions. A batch is the dispatches of one command buffer, or a
/// single dispatch that is put straight on the queue.
pub(super) struct Matcher<'h> {
    host: &'h Host,
    /// For each batch, the records of its commands.
    records: Vec<Vec<u64>>,
    /// For each batch, the regions that it may be recorded from.
    regions: Vec<Vec<usize>>,
    /// The batch of each submission.
    submitted: Vec<usize>,
    /// The sites of commands in batches that match no region.
    sites_without_region: HashMap<u64, usize>,
    /// The newest batch.
    last: Vec<RecordedDispatch>,
}

impl<'h> Matcher<'h> {
    pub(super) fn new(host: &'h Host) -> Self {
        Self {
            host,
            records: Vec::new(),
            regions: Vec::new(),
            submitted: Vec::new(),
            sites_without_region: HashMap::default(),
            last: Vec::new(),
        }
    }

    /// Takes the first submission of a batch. Returns the batch's index.
    pub(super) fn add(&mut self, commands: Vec<RecordedDispatch>) -> usize {
        let regions = self.regions_with(&commands, false);
        if regions.is_empty() {
            for command in &commands {
                let site = self.site_by_itself(command, RecordedDispatch::is_from);
                self.sites_without_region
                    .extend(site.map(|site| (command.record, site)));
            }
        }
        let batch = self.regions.len();
        self.regions.push(regions);
        (self.records).push(commands.iter().map(|command| command.record).collect());
        self.submitted.push(batch);
        self.last = commands;
        batch
    }

    /// The commands of the batch that was just added, if no region has them.
    pub(super) fn unmatched(&self) -> &[RecordedDispatch] {
        match self.regions.last() {
            Some(regions) if regions.is_empty() => &self.last,
            _ => &[],
        }
    }

    pub(super) fn repeat(&mut self, batch: usize) {
        self.submitted.push(batch);
    }

    pub(super) fn finish(mut self, completeness: Completeness) -> Sites {
        let newest = self.regions.len().checked_sub(1);
        if let Some(newest) = newest.filter(|newest| self.submitted.last() == Some(newest)) {
            match (completeness, &self.last[..]) {
                (Completeness::MaybeIsolated, [command]) => {
                    let site = self.site_by_itself(command, RecordedDispatch::has_constants_of);
                    return Sites {
                        by_record: Vec::from_iter(site.map(|site| (command.record, site))),
                        ..Sites::default()
                    };
                }
                (Completeness::MaybeCut, commands) => {
                    self.regions[newest] = self.regions_with(commands, true);
                }
                _ => {}
            }
        }
        if self.regions.iter().any(|regions| regions.len() > 1) {
            self.narrow_by_order();
        }

        let (mut by_record, mut possible) = (Vec::new(), Vec::new());
        for (records, regions) in self.records.iter().zip(&self.regions) {
            for (position, &record) in records.iter().enumerate() {
                let mut sites =
                    (regions.iter()).map(|&r| self.host.regions[r].sites.start + position);
                match (self.first_if_on_one_line(sites.clone()))
                    .or(self.sites_without_region.get(&record).copied())
                {
                    Some(site) => by_record.push((record, site)),
                    None => possible.extend(sites.next().map(|site| (record, site))),
                }
            }
        }
        by_record.sort_unstable();
        possible.sort_unstable();
        Sites {
            by_record,
            possible,
            last_function: self.last_function(),
        }
    }

    fn last_function(&self) -> Option<String> {
        let regions = &self.regions[*self.submitted.last()?];
        let mut functions = regions.iter().map(|&r| &self.host.regions[r].function);
        let first = functions.next()?;
        first.clone().filter(|_| functions.all(|f| f == first))
    }

    /// The regions whose dispatches are `commands`, or may start with them.
    fn regions_with(&self, commands: &[RecordedDispatch], may_be_cut: bool) -> Vec<usize> {
        let first_sites = (commands.first()).map_or(&[][..], |c| self.host.sites_of(&c.kernel));
        let matches = |&first: &usize| {
            let index = self.host.sites[first].region;
            let range = self.host.regions[index].sites.clone();
            let fits = range.start == first
                && (range.len() == commands.len() || may_be_cut && range.len() > commands.len())
                && (commands.iter().zip(&self.host.sites[range])).all(|(c, site)| c.is_from(site));
            fits.then_some(index)
        };
        first_sites.iter().filter_map(matches).collect()
    }

    fn narrow_by_order(&mut self) {
        let node = |&region: &usize| self.host.regions[region].node;
        let nodes = (self.regions.iter()).map(|regions| regions.iter().map(node).collect());
        let narrowed = self.host.graph.narrow(nodes.collect(), &self.submitted);
        for (regions, nodes) in self.regions.iter_mut().zip(narrowed.unwrap_or_default()) {
            regions.retain(|region| nodes.binary_search(&node(region)).is_ok());
        }
    }

    /// A command's site without regard to its neighbours, if all sites that `fits` accepts are on
    /// one line.
    fn site_by_itself(
        &self,
        command: &RecordedDispatch,
        fits: fn(&RecordedDispatch, &Site) -> bool,
    ) -> Option<usize> {
        let sites = self.host.sites_of(&command.kernel).iter().copied();
        self.first_if_on_one_line(sites.filter(|&site| fits(command, &self.host.sites[site])))
    }

    /// The first of `sites`, if all are on one line.
    fn first_if_on_one_line(&self, mut sites: impl Iterator<Item = usize>) -> Option<usize> {
        let line = |site: usize| {
            let location = self.host.sites[site].location.as_ref();
            location.map(|location| (&location.file, location.line))
        };
        let first = sites.next()?;
        sites.all(|site| line(site) == line(first)).then_some(first)
    }
}
