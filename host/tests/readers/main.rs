//! The readers, on seeded mutations of small samples.

mod properties;

const MUTATIONS_PER_SAMPLE: usize = 600;

const SAMPLES: [&str; 7] = [
    "id,name,note\r\n1,\"Ash, \"\"the\"\" elder\",\r\n2,5\" pipe,\"two\nlines\"\r\n\r\n3,,\"\"",
    "Sales\n\nid;amount\n1;2,50\n;\n2;é\n",
    "a,b\n1,2\n3\n,\n4,5\r6,7",
    "[\n  {\"a\": [1, {\"b\": \"]\\\"\"}],\n   \"c\": -1.5e3},\n  12, true\n]\n{\"d\": null} [] 7",
    "{\"a\":1}\n\n{\"a\":\"é\"}\r\n{\"a\":3}",
    "{\"topic\":\"t\",\"partition\":0,\"offset\":7,\"payload\":\"{\\\"a\\\":\\n1}\"}\n",
    r#"{"snowsink_dead_letter":1,"source":"a","line":3,"reason":"","format":"csv","delimiter":",","columns":["a","b"],"record":"1,\"x\""}"#,
];

#[test]
fn records_do_not_depend_on_the_page_size_and_agree_with_other_parsers() {
    let pool = SAMPLES.concat().into_bytes();
    let mut random = fastrand::Rng::with_seed(7);
    for sample in SAMPLES {
        properties::check(sample.as_bytes());
        for _ in 0..MUTATIONS_PER_SAMPLE {
            let mut input = sample.as_bytes().to_vec();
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
