//! Parquet's bit-packed runs, which hold definition levels and a dictionary's indexes.

use crate::scan::wide::push_array;

/// A run of this many groups of eight has a header of one byte.
const RUN_GROUPS: usize = 63;

fn header(groups: usize) -> u8 {
    (groups << 1 | 1) as u8
}

/// Definition levels of one bit, which are the presence bitmap cut into bit-packed runs.
pub fn write_presence(out: &mut Vec<u8>, present: &[u8], rows: u32) {
    let mut bitmap = present.to_vec();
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
        let groups = run.len().div_ceil(8);
        out.push(header(groups));
        let (mut bits, mut held, end) = (0_u64, 0, out.len() + groups * width);
        for index in run {
            (bits, held) = (bits | u64::from(*index) << held, held + width);
            if held >= 32 {
                push_array(out, (bits as u32).to_le_bytes());
                (bits, held) = (bits >> 32, held - 32);
            }
        }
        out.extend(bits.to_le_bytes());
        out.resize(end, 0);
    }
}
