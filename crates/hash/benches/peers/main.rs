//! halscope-hash beside its peers, in one run: `cargo bench -p halscope-hash [-- cpu|gpu]`.

#[cfg(target_os = "linux")]
mod cuda;
mod tree;

use std::cell::RefCell;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::process::Command;
use std::{env, thread};

use blake2::{Blake2b256, Digest};
use blake2b_simd::many::{HashManyJob, hash_many};
use halscope_hash::{Backend, Error, Hasher, Variant, Verifier, fill, fingerprint};
use halscope_testkit::{contender, race};

type Batch = Box<dyn FnMut(&[u8], &mut [u8])>;

fn cpu(variant: Variant, threads: usize) -> Hasher {
    let mut hasher = Hasher::new(Backend::Cpu).unwrap();
    hasher.set_variant(variant).unwrap();
    hasher
        .set_threads(NonZeroUsize::new(threads).unwrap())
        .unwrap();
    hasher
}

/// `blake2b_simd::many`, in batches small enough for its jobs to stay in the cache.
fn many(messages: &[u8], digests: &mut [u8]) {
    const BATCH: usize = 64;
    let mut params = blake2b_simd::Params::new();
    params.hash_length(32);
    let mut jobs = Vec::with_capacity(BATCH);
    for (messages, digests) in messages
        .chunks(32 * BATCH)
        .zip(digests.chunks_mut(32 * BATCH))
    {
        jobs.clear();
        jobs.extend(
            messages
                .chunks(32)
                .map(|message| HashManyJob::new(&params, message)),
        );
        hash_many(&mut jobs);
        for (job, digest) in jobs.iter().zip(digests.chunks_mut(32)) {
            digest.copy_from_slice(job.to_hash().as_bytes());
        }
    }
}

fn rust_crypto(messages: &[u8], digests: &mut [u8]) {
    for (message, digest) in messages.chunks(32).zip(digests.chunks_mut(32)) {
        digest.copy_from_slice(&Blake2b256::digest(message));
    }
}

fn on_cpu() -> Result<(), Error> {
    let best = Hasher::new(Backend::Cpu)?;
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    println!("{}, {cores} cores", best.device().name);
    let mut data = vec![0; 128 << 20];
    fill(1, &mut data);
    let data = &data[..];

    let messages = data;
    let verifier = Verifier::new(messages)?;
    let batch = |name: String, mut hash: Batch| {
        let mut digests = vec![0; messages.len()];
        hash(messages, &mut digests);
        assert_eq!(verifier.check(&digests).unwrap().count, 0, "{name}");
        contender(name, move || hash(messages, black_box(&mut digests)))
    };
    let ours =
        |name, mut hasher: Hasher| batch(name, Box::new(move |m, d| hasher.hash(m, d).unwrap()));
    let millions = (messages.len() / 32) as f64 / 1e6;

    let mut field = vec![
        batch("blake2b_simd::many".into(), Box::new(many)),
        batch("blake2".into(), Box::new(rust_crypto)),
    ];
    field.extend(
        best.variants()
            .into_iter()
            .map(|v| ours(format!("halscope {v}"), cpu(v, 1))),
    );
    race("2^22 messages, one core", "MH/s", millions, field);

    let mut counts = vec![1, 2, cores.max(2)];
    counts.dedup();
    let field = counts
        .iter()
        .map(|&n| ours(format!("halscope, --threads {n}"), cpu(best.variant(), n)));
    race(
        "2^22 messages, more cores",
        "MH/s",
        millions,
        field.collect(),
    );

    let mut field = vec![
        contender("blake2b_simd BLAKE2bp", || {
            _ = black_box(blake2b_simd::blake2bp::blake2bp(data))
        }),
        contender("blake2b_simd BLAKE2b", || {
            _ = black_box(blake2b_simd::blake2b(data))
        }),
    ];
    field.extend(best.variants().into_iter().map(|variant| {
        let hasher = cpu(variant, 1);
        contender(format!("halscope {variant}"), move || {
            let mut tree = hasher.fingerprinter().unwrap();
            tree.update(data);
            black_box(tree.finish());
        })
    }));
    field.push(contender("halscope, all cores", || {
        _ = black_box(fingerprint(data))
    }));
    race(
        "A tree over 128 MiB, one core",
        "GB/s",
        data.len() as f64 / 1e9,
        field,
    );

    let tiny = || data.chunks(16).take(10_000);
    let field = vec![
        contender("blake2b_simd BLAKE2b", || {
            tiny().for_each(|d| _ = black_box(blake2b_simd::blake2b(d)))
        }),
        contender("halscope", || {
            tiny().for_each(|d| _ = black_box(fingerprint(d)))
        }),
    ];
    race("Fingerprints of 16 bytes", "M/s ", 0.01, field);
    Ok(())
}

fn on_gpu(backend: Backend) -> Result<(), Error> {
    const LEN: usize = 32 << 26;
    let open = |variant| {
        let mut hasher = Hasher::new(backend).unwrap();
        hasher.set_variant(variant).unwrap();
        hasher
    };
    let mut gpu = Hasher::new(backend)?;
    println!("\n{}", gpu.device().name);
    let (mut messages, mut digests) = (gpu.allocate(LEN)?, gpu.allocate(LEN)?);
    fill(1, &mut messages);
    let billions = (LEN / 32) as f64 / 1e9;

    let batch = RefCell::new(gpu.upload(&messages)?);
    let field = gpu.variants().into_iter().map(|variant| {
        let (mut hasher, batch) = (open(variant), &batch);
        contender(format!("halscope {variant}"), move || {
            hasher.hash_batch(&mut batch.borrow_mut()).unwrap()
        })
    });
    race("2^26 messages, device", "GH/s", billions, field.collect());
    drop(batch);

    let (mut staged, messages) = (open(gpu.variant()), &messages[..]);
    let digests = RefCell::new(&mut digests[..]);
    #[cfg(target_os = "linux")]
    let mut copy = cuda::two_way_copy(LEN);
    let field = vec![
        #[cfg(target_os = "linux")]
        contender("two-way copy, no hashing", || {
            copy(messages, &mut digests.borrow_mut())
        }),
        contender("halscope staged", || {
            staged
                .hash_records(32, messages, &mut digests.borrow_mut())
                .unwrap()
        }),
        contender("halscope shared", || {
            gpu.hash(messages, &mut digests.borrow_mut()).unwrap()
        }),
    ];
    race(
        "2^26 messages, from and to host memory",
        "GH/s",
        billions,
        field,
    );

    match hashcat() {
        Some(rate) => println!("\nhashcat -b -m 600: {:.2} GH/s", rate / 1e9),
        None => println!("\nhashcat is not on the PATH, or failed"),
    }
    Ok(())
}

/// Hashes a second by hashcat's own benchmark of BLAKE2b, on the first device.
fn hashcat() -> Option<f64> {
    let arguments = "-b -m 600 -d 1 --backend-ignore-opencl --machine-readable --quiet";
    let output = Command::new("hashcat")
        .args(arguments.split(' '))
        .output()
        .ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let line = text.lines().find(|line| line.starts_with("1:600:"))?;
    line.rsplit(':').next()?.parse().ok()
}

fn main() -> Result<(), Error> {
    let skipped = |other: &str| env::args().any(|argument| argument == other);
    if !skipped("gpu") {
        on_cpu()?;
    }
    if !skipped("cpu") {
        let backend = if cfg!(target_os = "macos") {
            Backend::Metal
        } else {
            Backend::Cuda
        };
        match on_gpu(backend).and_then(|()| tree::on_gpu(backend)) {
            Err(error @ Error::Unavailable { .. }) => println!("\n{error}"),
            outcome => outcome?,
        }
    }
    Ok(())
}
