//! A manifest's bytes as text.

/// As kubectl does, reads UTF-16 after its byte order mark and otherwise UTF-8, and replaces what
/// is not valid. So an accent in Latin-1 fails nothing.
pub fn decode(bytes: Vec<u8>) -> String {
    let utf16 = |body: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = body.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, body @ ..] => utf16(body, u16::from_le_bytes),
        [0xFE, 0xFF, body @ ..] => utf16(body, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, body @ ..] => String::from_utf8_lossy(body).into_owned(),
        _ => String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    };
    if text.contains('\n') {
        text
    } else {
        text.replace('\r', "\n")
    }
}
