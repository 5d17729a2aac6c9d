//! A manifest's bytes as text.

/// As kubectl does, reads UTF-16 after its byte order mark and otherwise UTF-8, and replaces what
/// is not valid. So an accent in Latin-1 fails nothing.
pub fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\n') {
        text.into_owned()
    } else {
        text.replace('\r', "\n")
    }
}
