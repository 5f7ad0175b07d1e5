//! Parquet's bit-packed runs, which hold definition levels and a dictionary's indexes.

use std::array::from_fn;

use crate::scan::wide::push_array;

/// A run of this many groups of eight has a header of one byte.
const RUN_GROUPS: usize = 63;

fn header(groups: usize) -> u8 {
    (groups << 1 | 1) as u8
}

/// Definition levels of one bit, which are the presence bitmap cut into bit-packed runs.
pub fn write_presence(out: &mut Vec<u8>, mut bitmap: Vec<u8>, rows: u32) {
    bitmap.resize(rows.div_ceil(8) as usize, 0);
    let length = bitmap.len() + bitmap.len().div_ceil(RUN_GROUPS);
    out.extend_from_slice(&(length as u32).to_le_bytes());
    for run in bitmap.chunks(RUN_GROUPS) {
        out.push(header(run.len()));
        out.extend_from_slice(run);
    }
}

pub fn write_indexes(out: &mut Vec<u8>, indexes: &[u16], distinct: usize) {
    let width = distinct.max(2).next_power_of_two().ilog2() as usize;
    out.push(width as u8);
    for run in indexes.chunks(RUN_GROUPS * 8) {
        let (groups, rest) = run.as_chunks::<8>();
        let last = (!rest.is_empty()).then(|| from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        out.push(header(run.len().div_ceil(8)));
        for group in groups.iter().chain(&last) {
            let [low, high] = [0, 4].map(|first| {
                (0..4).fold(0, |bits, at| bits | u64::from(group[first + at]) << (at * width))
            });
            let end = out.len() + width;
            push_array(out, (low | high << (4 * width)).to_le_bytes());
            push_array(out, (high >> (64 - 4 * width)).to_le_bytes());
            out.truncate(end);
        }
    }
}
