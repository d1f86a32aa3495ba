//! What the crate asks of Linux.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::ptr::NonNull;

use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, MemfdFlags, SealFlags};

use crate::{Error, Handle};

/// A mapped memfd.
pub(crate) struct Pages {
    map: MmapRaw,
    file: OwnedFd,
}

impl Pages {
    pub(crate) fn new(len: usize) -> Result<Self, Error> {
        Self::map(len).map_err(|error| match error.kind() {
            io::ErrorKind::OutOfMemory | io::ErrorKind::StorageFull => {
                Error::OutOfMemory { bytes: len }
            }
            _ => Error::system("make a memfd", error),
        })
    }

    fn map(len: usize) -> io::Result<Self> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let file = rustix::fs::memfd_create("halscope-hash", flags)?;
        // Taking the pages now turns a later SIGBUS into an error.
        rustix::io::retry_on_intr(|| {
            rustix::fs::fallocate(&file, FallocateFlags::empty(), 0, len as u64)
        })?;
        rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        let map = MmapOptions::new().len(len).populate().map_raw(&file)?;
        Ok(Self { map, file })
    }

    pub(crate) fn bytes(&self) -> NonNull<[u8]> {
        let start = NonNull::new(self.map.as_mut_ptr()).expect("a mapping is never at null");
        NonNull::slice_from_raw_parts(start, self.map.len())
    }

    pub(crate) fn handle(&self) -> Handle {
        Handle::Memfd(self.file.as_raw_fd())
    }
}

pub(crate) fn cpu_name() -> Option<String> {
    field(Path::new("/proc/cpuinfo"), "model name")
}

/// The bytes that this process can still take, by the machine's count and its cgroups' limits.
pub(crate) fn spare_memory() -> Option<u64> {
    let available = field(Path::new("/proc/meminfo"), "MemAvailable")?;
    let machine = available.strip_suffix(" kB")?.parse::<u64>().ok()? << 10;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/"));
    let limits = Path::new(group.unwrap_or_default())
        .ancestors()
        .filter_map(|group| spare_in_cgroup(&Path::new("/sys/fs/cgroup").join(group)));
    limits.chain([machine]).min()
}

fn spare_in_cgroup(group: &Path) -> Option<u64> {
    let limit: u64 = fs::read_to_string(group.join("memory.max"))
        .ok()?
        .trim()
        .parse()
        .ok()?;
    // Cached files are given up on demand, so they do not count.
    let used = |key| field(&group.join("memory.stat"), key)?.parse::<u64>().ok();
    Some(limit.saturating_sub(used("anon")? + used("shmem")?))
}

/// The value on the first line of a file that reads `key: value` or `key value`.
fn field(path: &Path, key: &str) -> Option<String> {
    const SEPARATORS: [char; 3] = [':', ' ', '\t'];
    let mut lines = BufReader::new(File::open(path).ok()?)
        .lines()
        .map_while(Result::ok);
    lines.find_map(|line| {
        let value = line.strip_prefix(key)?.strip_prefix(SEPARATORS)?;
        Some(value.trim_matches(SEPARATORS).to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cgroup_has_its_limit_to_spare_less_what_cannot_be_reclaimed() {
        let group = tempfile::tempdir().unwrap();
        let write = |name, text| fs::write(group.path().join(name), text).unwrap();
        write("memory.stat", "anon_thp 7\nanon 100\nfile 800\nshmem 50\n");
        write("memory.max", "1000\n");
        assert_eq!(spare_in_cgroup(group.path()), Some(850));
        write("memory.max", "max\n");
        assert_eq!(spare_in_cgroup(group.path()), None);
    }
}
