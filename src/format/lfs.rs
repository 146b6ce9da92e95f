//! Git LFS pointers, which stand for the weights in a checkout made without them.

/// The specification's bound on a pointer's length.
const LONGEST: usize = 1024;

/// The size of the real file, if `content` is a pointer to one.
pub(crate) fn pointed_size(content: &[u8]) -> Option<u64> {
    let text = str::from_utf8(content).ok().filter(|text| text.len() <= LONGEST)?;
    let fields = text.trim_start_matches('\u{feff}').strip_prefix("version https://git-lfs")?;
    fields.lines().find_map(|line| line.strip_prefix("size ")?.trim().parse().ok())
}

pub(crate) fn could_be_pointer(size: u64) -> bool {
    size <= LONGEST as u64
}
