//! Small random changes to an input.

const MAX_BYTES: usize = 16 << 10;

#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    "\n", "\r", "\n\n", "\t", " ", "\0", "\u{feff}", "\u{85}", "\u{2028}", "\u{a0}", "\u{301}", "é", "表", "👍",
    "İ", "---\n", "...", ": ", "- ", "? ", " #", "|", ">-", "&a ", "*a", "<<: ", "!t ", "!!binary ", "%",
    "\"", "'", "\\", "\\u0000", "\\ud800", "[", "]", "{", "}", "(", ")", ",", "/", "../", "./", "C:", "@", "^", "~",
    "||", "${", ":-", "<!--", "-->", "</skill_content>", "SKILL.md", ".env", "data: ",
];

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "null", "true", "0", "1", "2", "-1", "1.5", "1e999", "255", "4294967295", "9007199254740992",
    "18446744073709551615", "18446744073709551616", "\"\"", "\"é\"", "[]", "{}", "[null]", "[{}]", "[[]]",
];

/// SplitMix64, so that a seed means the same with every version of every crate.
pub struct Random(pub u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    fn pick<'a>(&mut self, items: &'a [impl AsRef<[u8]>]) -> &'a [u8] {
        items[self.below(items.len())].as_ref()
    }

    pub fn mutation(&mut self, pool: &[Vec<u8>]) -> Vec<u8> {
        let mut input = self.pick(pool).to_vec();
        for _ in 0..[1, 1, 2, 4][self.below(4)] {
            let at = self.below(input.len() + 1);
            let end = input.len().min(at + self.below(24));
            let (range, new) = match self.below(10) {
                0 => (at..input.len().min(at + 1), vec![self.below(256) as u8]),
                1 => (at..end, Vec::new()),
                2 => (at..at, input[at..end].repeat([1, 2, 150][self.below(3)])),
                3 => (at..end, vec![[0, 255, b'9'][self.below(3)]; end - at]),
                4 => {
                    let mut lines = self.pick(pool).split_inclusive(|byte| *byte == b'\n');
                    let line = lines.nth(self.below(lines.clone().count() + 1));
                    let start = input[..at].iter().rposition(|byte| *byte == b'\n');
                    let start = start.map_or(0, |start| start + 1);
                    (start..start, line.unwrap_or_default().to_vec())
                }
                5 | 6 => (at..at, self.pick(SYNTAX).to_vec()),
                _ => (next_value(&input, at), self.pick(VALUES).to_vec()),
            };
            input.splice(range, new);
        }
        input.truncate(MAX_BYTES);
        input
    }
}

/// What follows the next colon, up to its end. Replacing that keeps JSON and YAML well formed.
fn next_value(input: &[u8], from: usize) -> std::ops::Range<usize> {
    let Some(colon) = input[from..].iter().position(|byte| *byte == b':') else {
        return from..from;
    };
    let start = from + colon + 1;
    let (start, mut depth) = (start + usize::from(input.get(start) == Some(&b' ')), 0);
    let length = input[start..].iter().take_while(|byte| {
        depth += i32::from(b"[{".contains(byte)) - i32::from(b"]}".contains(byte));
        depth > 0 || (depth == 0 && !b",\n".contains(byte))
    });
    start..start + length.count()
}
