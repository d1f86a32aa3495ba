//! Fingerprints and records in a GPU's own memory.

use std::cell::RefCell;
use std::hint::black_box;

use halscope_hash::{Backend, Error, Hasher, Verifier, fill, fingerprint};
use halscope_testkit::{contender, race};

const LEN: usize = 4 << 30;
const RECORDS_LEN: usize = 1 << 30;
const LEAF_LEN: usize = 16384;
const BLOCK_LEN: usize = 128;

pub(crate) fn on_gpu(backend: Backend) -> Result<(), Error> {
    let hasher = RefCell::new(Hasher::new(backend)?);
    let mut data = hasher.borrow().allocate(LEN)?;
    fill(1, &mut data);
    let batch = hasher.borrow().upload_records(LEAF_LEN, &data)?;
    let root_input = data[..LEN / LEAF_LEN * 32].to_vec();

    let mut field = vec![contender("the root alone, on one core", || {
        _ = black_box(blake2b_simd::blake2b(&root_input))
    })];
    for count in [1, 8, 256, 16384] {
        let ranges = (0..count).map(|i| i * (LEN / count)..(i + 1) * (LEN / count));
        let slices: Vec<_> = ranges
            .clone()
            .map(|r| batch.records().get(r).unwrap())
            .collect();
        let expected: Vec<_> = ranges.map(|range| fingerprint(&data[range])).collect();
        let hasher = &hasher;
        field.push(contender(format!("halscope, {count} tensors"), move || {
            let digests = hasher.borrow_mut().fingerprint_device_all(&slices);
            assert!(digests.unwrap() == expected);
        }));
    }
    race(
        "Fingerprints of 4 GiB, device",
        "GB/s",
        LEN as f64 / 1e9,
        field,
    );
    drop(batch);

    #[cfg(target_os = "linux")]
    crate::cuda::leaves(&mut data);

    for record_len in [64, 65, 100, 128, 256, 1000, 1024, 4095, 4096] {
        let (hasher, count) = (&mut *hasher.borrow_mut(), RECORDS_LEN / record_len);
        let records = &data[..count * record_len];
        let mut batch = hasher.upload_records(record_len, records)?;
        let ours = contender("halscope", || hasher.hash_batch(&mut batch).unwrap());
        let compressions = count * record_len.div_ceil(BLOCK_LEN);
        let title = format!("1 GiB in records of {record_len} bytes, device");
        race(
            &title,
            "G compressions/s",
            compressions as f64 / 1e9,
            vec![ours],
        );

        let mut digests = vec![0; 32 * count];
        batch.download(&mut digests)?;
        let verifier = Verifier::of_records(record_len, records)?;
        assert_eq!(verifier.check(&digests)?.count, 0);
    }
    Ok(())
}
