//! What must hold for any input. The fuzz targets explore it; the tests try seeded mutations.

pub mod json;
pub mod pages;
pub mod text;

#[cfg(test)]
mod tests {
    use std::path::Path;

    const MUTATIONS_PER_SEED: usize = 1500;

    /// Runs `check` on the lines of `seeds/<name>.txt`, whole and with pieces of each other spliced in.
    fn mutate(name: &str, check: fn(&[u8])) {
        let seeds = std::fs::read(Path::new("seeds").join(name).with_extension("txt")).unwrap();
        let mut random = fastrand::Rng::with_seed(7);
        for seed in seeds.split(|byte| *byte == b'\n') {
            check(seed);
            for _ in 0..MUTATIONS_PER_SEED {
                let (at, from) = (random.usize(..=seed.len()), random.usize(..seeds.len() - 4));
                let removed = at..seed.len().min(at + random.usize(..3));
                let mut input = seed.to_vec();
                input.splice(removed, seeds[from..from + random.usize(..4)].iter().copied());
                check(&input);
            }
        }
    }

    #[test]
    fn the_json_scanner_agrees_with_serde_json() {
        mutate("json", super::json::check);
    }

    #[test]
    fn every_record_of_a_page_is_accounted_for() {
        mutate("pages", super::pages::check);
    }

    #[test]
    fn numbers_times_and_names_keep_their_meaning() {
        mutate("text", super::text::check);
    }
}
