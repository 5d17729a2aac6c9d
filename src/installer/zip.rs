//! Tells a whole zip archive from half of one, and from an error page, by its two ends.

use std::io::{self, Read, Seek, SeekFrom};

const START: &[u8] = b"PK\x03\x04";
const END: &[u8] = b"PK\x05\x06";

/// The end-of-central-directory record, without its comment.
const END_RECORD: usize = 22;

/// The record with the longest comment.
const TAIL: u64 = END_RECORD as u64 + u16::MAX as u64;

#[derive(Debug, PartialEq, Eq)]
pub enum Shape {
    Whole,
    Truncated,
    /// Not a zip archive.
    Other,
}

pub fn inspect(file: &mut (impl Read + Seek)) -> io::Result<Shape> {
    let mut head = Vec::new();
    file.rewind()?;
    file.take(START.len() as u64).read_to_end(&mut head)?;
    if head != START {
        return Ok(if START.starts_with(&head) {
            Shape::Truncated
        } else {
            Shape::Other
        });
    }

    let size = file.seek(SeekFrom::End(0))?;
    let from = file.seek(SeekFrom::Start(size.saturating_sub(TAIL)))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    let whole = tail
        .array_windows()
        .zip(from..)
        .any(|(record, at)| ends_archive(record, at, size));
    Ok(if whole {
        Shape::Whole
    } else {
        Shape::Truncated
    })
}

/// Whether the bytes at offset `at` are the archive's own end record, rather than that of a jar
/// within it.
fn ends_archive(record: &[u8; END_RECORD], at: u64, size: u64) -> bool {
    let [.., l0, l1, l2, l3, o0, o1, o2, o3, c0, c1] = *record;
    let directory_length = u64::from(u32::from_le_bytes([l0, l1, l2, l3]));
    let directory_offset = u64::from(u32::from_le_bytes([o0, o1, o2, o3]));
    let length = END_RECORD as u64 + u64::from(u16::from_le_bytes([c0, c1]));
    // Java allows padding after the record, which is then known by following the central directory.
    record.starts_with(END)
        && (at.saturating_add(length) == size || directory_offset + directory_length == at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(content: &[u8], comment: &[u8]) -> Vec<u8> {
        let offset = u32::try_from(START.len() + content.len())
            .unwrap()
            .to_le_bytes();
        let comment_length = u16::try_from(comment.len()).unwrap().to_le_bytes();
        [
            START,
            content,
            END,
            &[0; 12],
            &offset,
            &comment_length,
            comment,
        ]
        .concat()
    }

    fn shape(bytes: &[u8]) -> Shape {
        inspect(&mut io::Cursor::new(bytes)).unwrap()
    }

    #[test]
    fn a_comment_or_padding_may_follow_the_end_record() {
        assert_eq!(
            shape(&archive(b"classes", &vec![b'c'; 65_535])),
            Shape::Whole
        );
        assert_eq!(
            shape(&[archive(b"classes", b""), vec![0; 512]].concat()),
            Shape::Whole
        );
    }

    #[test]
    fn every_prefix_of_an_archive_is_truncated() {
        let whole = archive(b"classes", b"");
        for length in 0..whole.len() {
            assert_eq!(shape(&whole[..length]), Shape::Truncated, "{length} bytes");
        }
    }

    #[test]
    fn a_nested_jar_does_not_end_the_outer_one() {
        let outer = archive(&archive(b"classes", b""), b"");
        assert_eq!(shape(&outer[..outer.len() - 1]), Shape::Truncated);
    }
}
