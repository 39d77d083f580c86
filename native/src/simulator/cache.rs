//! A set-associative cache that replaces the line used longest ago.

/// A cache's size and shape, and the cost of a miss.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Geometry {
    /// In bytes, as is `line`. Both are powers of two, as is `ways`.
    pub size: u32,
    pub line: u32,
    pub ways: u32,
    /// Cycles added by a miss.
    pub miss: u32,
}

/// The tags of a cache.
pub struct Cache {
    geometry: Geometry,
    /// Each set's line numbers, the latest first.
    lines: Vec<u32>,
    set_mask: u32,
}

impl Cache {
    pub fn new(geometry: Geometry) -> Self {
        let lines = geometry.size / geometry.line;
        Cache {
            geometry,
            lines: vec![u32::MAX; lines as usize],
            set_mask: lines / geometry.ways - 1,
        }
    }

    /// Brings in the line at `address`. Returns the cycles that this adds.
    #[inline(always)]
    pub fn read(&mut self, address: u32) -> u32 {
        let Geometry { line, ways, miss, .. } = self.geometry;
        let line = address >> line.trailing_zeros();
        let set = &mut self.lines[((line & self.set_mask) * ways) as usize..][..ways as usize];
        if set[0] == line {
            return 0;
        }
        let way = set.iter().position(|&held| held == line);
        set[..=way.unwrap_or(ways as usize - 1)].rotate_right(1);
        set[0] = line;
        if way.is_some() { 0 } else { miss }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_used_longest_ago_goes() {
        let mut cache = Cache::new(Geometry { size: 64, line: 16, ways: 2, miss: 9 });
        let cycles = [0, 32, 4, 64, 16, 8, 32].map(|address| cache.read(address));
        assert_eq!(cycles, [9, 9, 0, 9, 9, 0, 9]);
    }
}
