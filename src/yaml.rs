//! YAML as kubectl reads it, with bounds on what aliases may expand to.

use std::io;

use serde::de::DeserializeOwned;
use serde_saphyr::{DuplicateKeyPolicy, Options};

/// A document may be a List of many resources, so this is well above the bound on one spec.
const MAX_NODES: usize = 600_000;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    pub line: usize,
    pub message: String,
}

/// Decodes a file as UTF-8, or as UTF-16 if its byte order mark says so.
pub fn decode(bytes: Vec<u8>) -> io::Result<String> {
    let utf16 = |body: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = body.as_chunks();
        let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>();
        text.ok()
            .filter(|_| odd.is_empty())
            .ok_or_else(|| io::Error::other("not valid UTF-16"))
    };
    match bytes.as_slice() {
        [0xFF, 0xFE, body @ ..] => utf16(body, u16::from_le_bytes),
        [0xFE, 0xFF, body @ ..] => utf16(body, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, body @ ..] => utf8(body.to_vec()),
        _ => utf8(bytes),
    }
}

fn utf8(bytes: Vec<u8>) -> io::Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()]
            .split(|byte| *byte == b'\n')
            .count();
        io::Error::other(format!(
            "line {line}: not valid UTF-8; save the file in that encoding"
        ))
    })
}

/// Parses one document in which, as for kubectl and Flink, the last of two equal keys wins.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_saphyr::from_str_with_options(text, options(DuplicateKeyPolicy::LastWins))
        .map_err(|e| Error::from(&e))
}

/// Parses one document in which a repeated key is an error. An error names the key that it is
/// about.
pub fn parse_strictly<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let mut track = serde_path_to_error::Track::new();
    let parsed = serde_saphyr::with_deserializer_from_str_with_options(
        text,
        options(DuplicateKeyPolicy::Error),
        |yaml| T::deserialize(serde_path_to_error::Deserializer::new(yaml, &mut track)),
    );
    parsed.map_err(|error| {
        let Error { line, message } = Error::from(&error);
        let key = track.path().to_string();
        Error {
            line,
            message: if key == "." {
                message
            } else {
                format!("{}: {message}", key.trim_end_matches(".?"))
            },
        }
    })
}

fn options(duplicate_keys: DuplicateKeyPolicy) -> Options {
    let mut options = Options::default();
    options.duplicate_keys = duplicate_keys;
    options.legacy_octal_numbers = true;
    // A snippet would echo its neighbouring lines, which may hold a secret.
    options.with_snippet = false;
    options.alias_limits.max_total_replayed_events = MAX_NODES / 2;
    if let Some(budget) = &mut options.budget {
        budget.max_nodes = MAX_NODES;
        budget.enforce_alias_anchor_ratio = false;
    }
    options
}

impl From<&serde_saphyr::Error> for Error {
    fn from(error: &serde_saphyr::Error) -> Self {
        let line = error
            .location()
            .and_then(|at| usize::try_from(at.line()).ok())
            .unwrap_or(1)
            .max(1);
        let message = error.to_string();
        let message = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(cause, _)| cause);
        Self {
            line,
            message: message.to_owned(),
        }
    }
}
