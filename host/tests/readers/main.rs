//! The readers, on files and on seeded mutations of small samples.

mod files;
mod properties;

const MUTATIONS_PER_SAMPLE: usize = 600;

#[test]
fn records_do_not_depend_on_the_page_size_and_agree_with_other_parsers() {
    let files = std::fs::read_dir("tests/readers/samples").unwrap();
    let mut samples: Vec<_> =
        files.map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    samples.sort();
    let pool = samples.concat();
    let mut random = fastrand::Rng::with_seed(7);
    for sample in samples {
        properties::check(&sample);
        for _ in 0..MUTATIONS_PER_SAMPLE {
            let mut input = sample.clone();
            for _ in 0..random.usize(1..4) {
                let (at, from) = (random.usize(..=input.len()), random.usize(..pool.len() - 4));
                let removed = at..input.len().min(at + random.usize(..3));
                input.splice(removed, pool[from..from + random.usize(..4)].iter().copied());
            }
            let checked = std::panic::catch_unwind(|| properties::check(&input));
            assert!(checked.is_ok(), "{:?}", String::from_utf8_lossy(&input));
        }
    }
}
