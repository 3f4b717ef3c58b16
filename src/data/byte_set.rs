//! A set of bytes, for the checks that every key and name goes through.

pub struct ByteSet([bool; 256]);

impl ByteSet {
    pub const EMPTY: ByteSet = ByteSet([false; 256]);
    pub const LOWERCASE_AND_DIGITS: ByteSet = ByteSet::EMPTY.with(b"abcdefghijklmnopqrstuvwxyz0123456789");
    pub const ALPHANUMERIC: ByteSet = ByteSet::LOWERCASE_AND_DIGITS.with(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");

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

    /// Takes four bytes a turn, and the last four again: for short texts, a loop costs more than its work.
    #[inline]
    pub fn has_all(&self, bytes: &[u8]) -> bool {
        let has_four = |[a, b, c, d]: &[u8; 4]| self.has(*a) & self.has(*b) & self.has(*c) & self.has(*d);
        match bytes.last_chunk() {
            Some(last) => has_four(last) && bytes[..bytes.len() - 1].as_chunks().0.iter().all(has_four),
            None => bytes.iter().all(|byte| self.has(*byte)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ByteSet;

    #[test]
    fn a_stranger_is_found_at_every_place_in_texts_of_every_length() {
        for length in 0..14 {
            assert!(ByteSet::ALPHANUMERIC.has_all(&vec![b'a'; length]));
            for at in 0..length {
                let mut text = vec![b'a'; length];
                text[at] = b'#';
                assert!(!ByteSet::ALPHANUMERIC.has_all(&text), "{at} of {length}");
            }
        }
    }
}
