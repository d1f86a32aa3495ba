//! Archives that IREE wrote. The offsets and lengths are those that `iree-dump-parameters` prints.

use halscope_tensor::irpa::{self, Storage};

const FOUR: &[u8] = include_bytes!("../../../testdata/arrays/four.irpa");
const PARAMS: &[u8] = include_bytes!("../../../testdata/captures/params.irpa");

/// Where some fields of these files are.
const NEXT_HEADER: usize = 16;
const TABLE_OFFSET: usize = 40;
const FIRST_ENTRY: usize = 96;

fn listing(file: &[u8]) -> Vec<String> {
    let line = |parameter: irpa::Parameter<'_>| {
        let (name, len) = (parameter.name, parameter.len);
        match parameter.storage {
            Storage::Data { offset, bytes } => {
                assert_eq!(bytes, &file[offset as usize..][..len as usize]);
                format!("{name}: {len} at {offset}")
            }
            Storage::Splat(pattern) => format!("{name}: {len} of {pattern:x?}"),
        }
    };
    irpa::index(file).unwrap().into_iter().map(line).collect()
}

fn set(file: &mut [u8], at: usize, value: usize) {
    file[at..at + 8].copy_from_slice(&(value as u64).to_le_bytes());
}

#[test]
fn data_and_splats_come_in_the_order_of_the_index() {
    assert_eq!(listing(PARAMS), ["w: 512 at 256", "b: 128 at 768"]);
    let expected = [
        "plain: 12 at 512",
        "halves: 40000 of [1, 2]",
        "mask: 6 at 576",
        "doubles: 40 of [0, 0, 0, 0, 0, 0, 0, 40]",
    ];
    assert_eq!(listing(FOUR), expected);
}

#[test]
fn a_linked_archive_follows_and_an_erased_entry_is_left_out() {
    let mut file = [PARAMS, FOUR].concat();
    set(&mut file, NEXT_HEADER, PARAMS.len());
    file[FIRST_ENTRY + 8] = 0;
    let listing = listing(&file);
    assert_eq!(listing[..2], ["b: 128 at 768", "plain: 12 at 4608"]);
    assert_eq!(listing.len(), 5);
}

#[test]
fn headers_that_share_a_table_cannot_make_the_index_outgrow_the_file() {
    let (count, header) = (100, &FOUR[..FIRST_ENTRY]);
    let mut file = [&header.repeat(count), FOUR].concat();
    for i in 0..count {
        let (start, distance) = (i * header.len(), (count - i) * header.len());
        set(&mut file, start + NEXT_HEADER, header.len());
        set(&mut file, start + TABLE_OFFSET, distance + FIRST_ENTRY);
    }
    let error = irpa::index(&file).unwrap_err().to_string();
    assert!(error.contains("more than the file's"), "{error}");
}

#[test]
fn damage_is_an_error_that_names_its_place_or_else_a_sound_index() {
    assert!((0..582).all(|len| irpa::index(&FOUR[..len]).is_err()));
    for (at, value) in (0..512).flat_map(|at| [0, 3, 4096, usize::MAX].map(|value| (at, value))) {
        let mut file = FOUR.to_vec();
        set(&mut file, at, value);
        if irpa::index(&file).is_ok() {
            assert!(listing(&file).len() <= 4);
        }
    }
    let mut file = FOUR.to_vec();
    file[FIRST_ENTRY + 8] = 3;
    assert_eq!(
        irpa::index(&file).unwrap_err().to_string(),
        "cannot read the .irpa archive at byte 96: the entry's type 3 is not data or a splat"
    );
}
