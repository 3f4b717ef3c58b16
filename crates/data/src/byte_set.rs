//! A set of bytes, for the checks that every key and name goes through.

pub struct ByteSet([bool; 256]);

impl ByteSet {
    pub const EMPTY: ByteSet = ByteSet([false; 256]);
    const LOWERCASE: ByteSet = ByteSet::EMPTY.with(b"abcdefghijklmnopqrstuvwxyz");
    pub const LOWERCASE_AND_DIGITS: ByteSet = ByteSet::LOWERCASE.with(b"0123456789");
    pub const LETTERS: ByteSet = ByteSet::LOWERCASE.with(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    pub const ALPHANUMERIC: ByteSet = ByteSet::LETTERS.with(b"0123456789");

    pub const fn with(mut self, mut bytes: &[u8]) -> ByteSet {
        while let [byte, rest @ ..] = bytes {
            self.0[*byte as usize] = true;
            bytes = rest;
        }
        self
    }

    #[inline]
    pub fn has(&self, byte: u8) -> bool {
        self.0[byte as usize]
    }

    /// Looks at whole chunks, which may overlap: for a short text, a loop costs more than its work.
    #[inline(always)]
    pub fn has_all(&self, bytes: &[u8]) -> bool {
        if let (Some(first), Some(last)) = (bytes.first_chunk::<8>(), bytes.last_chunk::<8>()) {
            let mut between = bytes[8..].as_chunks::<8>().0.iter();
            self.has_chunk(first) & self.has_chunk(last)
                && between.all(|chunk| self.has_chunk(chunk))
        } else if let (Some(first), Some(last)) =
            (bytes.first_chunk::<4>(), bytes.last_chunk::<4>())
        {
            self.has_chunk(first) & self.has_chunk(last)
        } else {
            bytes.iter().all(|byte| self.has(*byte))
        }
    }

    #[inline(always)]
    fn has_chunk<const N: usize>(&self, chunk: &[u8; N]) -> bool {
        chunk.iter().fold(true, |all, byte| all & self.has(*byte))
    }
}

#[cfg(test)]
mod tests {
    use super::ByteSet;

    #[test]
    fn a_stranger_is_found_at_every_place_in_texts_of_every_length() {
        for length in 0..34 {
            assert!(ByteSet::ALPHANUMERIC.has_all(&vec![b'a'; length]));
            for at in 0..length {
                let mut text = vec![b'a'; length];
                text[at] = b'#';
                assert!(!ByteSet::ALPHANUMERIC.has_all(&text), "{at} of {length}");
            }
        }
    }
}
