//! The syntax of kubectl's YAML, as a stream of events.
//!
//! kubectl's parser is a port of an older libyaml than ours. The three characters that they take
//! differently are hidden from ours behind stand-ins, and put back in the values that it returns.

use std::io::{BufReader, Cursor};

use libyaml_safer::{Encoding, EventData, Mark, Parser, ScalarStyle};
use memchr::memchr3_iter;

use super::SyntaxError;

// Unicode keeps these three for a program's internal use.
/// The backslash of `"\'"`, an escape that only kubectl knows.
const BACKSLASH: char = '\u{fdd0}';
/// The colon of `[s3:, b]`, which for kubectl is part of the word.
const COLON: char = '\u{fdd1}';
/// The exclamation mark of `[!a, b]`, on which libyaml-safer panics.
const BANG: char = '\u{fdd2}';
/// How many bytes longer a stand-in is than its character.
const GROWTH: usize = BANG.len_utf8() - 1;

/// The parser holds what it has read at four bytes a character.
const CHUNK: usize = 4096;

pub struct Events<'a> {
    text: &'a str,
    parser: Parser<BufReader<Cursor<String>>>,
    /// Where the stand-ins are in what the parser reads.
    stand_ins: Vec<usize>,
}

pub struct Event {
    /// In bytes from the start of the text.
    pub offset: usize,
    pub data: EventData,
}

impl<'a> Events<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut input = String::with_capacity(text.len() + 1);
        let (mut stand_ins, mut copied) = (Vec::new(), 0);
        for at in memchr3_iter(b'\\', b':', b'!', text.as_bytes()) {
            if let Some(stand_in) = stand_in(&text[..at], &text[at..]) {
                input.push_str(&text[copied..at]);
                stand_ins.push(input.len());
                input.push(stand_in);
                copied = at + 1;
            }
        }
        input.push_str(&text[copied..]);
        // kubectl ends the last line too, which shows in a `|` block.
        if !input.ends_with('\n') {
            input.push('\n');
        }
        let mut parser = Parser::new();
        parser.set_encoding(Encoding::Utf8);
        parser.set_input(BufReader::with_capacity(CHUNK, Cursor::new(input)));
        Self {
            text,
            parser,
            stand_ins,
        }
    }

    pub fn next(&mut self) -> Result<Event, SyntaxError> {
        let event = self.parser.parse().map_err(|error| self.explain(&error))?;
        let (offset, mut data) = (self.offset(event.start_mark), event.data);
        if let EventData::Scalar { value, style, .. } = &mut data
            && !self.stand_ins.is_empty()
        {
            if *style == ScalarStyle::Plain && value.starts_with(BANG) {
                return Err(SyntaxError::new(offset, BAD_TAG));
            }
            let backslash = if *style == ScalarStyle::DoubleQuoted {
                ""
            } else {
                "\\"
            };
            *value = value
                .replace(BACKSLASH, backslash)
                .replace(COLON, ":")
                .replace(BANG, "!");
        }
        Ok(Event { offset, data })
    }

    fn offset(&self, mark: Mark) -> usize {
        let index = usize::try_from(mark.index).unwrap_or(usize::MAX);
        index - GROWTH * self.stand_ins.partition_point(|at| *at < index)
    }

    /// Says what to change. The text itself is not quoted, since it may be a secret.
    fn explain(&self, error: &libyaml_safer::Error) -> SyntaxError {
        let Some(mark) = error.problem_mark() else {
            let at = self
                .text
                .find(|c: char| c.is_control() && !c.is_whitespace());
            return SyntaxError::new(
                at.unwrap_or_default(),
                "this holds a control character; remove it",
            );
        };
        let here = self.offset(mark);
        let start = error.context_mark().map_or(here, |mark| self.offset(mark));
        let context = error.context().unwrap_or_default();
        let is_at_tab = self.text.as_bytes().get(here) == Some(&b'\t');
        let (offset, message) = match error.problem() {
            problem if is_at_tab || problem.contains("a tab") => {
                (here, "YAML does not allow a tab here; use spaces")
            }
            "could not find expected ':'" => {
                (start, "expected `key: value`, with a space after the colon")
            }
            "mapping values are not allowed in this context" => (
                here,
                "a key cannot start here; check the indentation, or quote a value that holds `: `",
            ),
            "did not find expected key" | "did not find expected '-' indicator" => (
                here,
                "this does not line up with the lines above, or follows a complete value; check the indentation and the quotes",
            ),
            "block sequence entries are not allowed in this context" => (
                here,
                "a list cannot start here; move the `-` to a new line, or quote the value",
            ),
            "did not find expected ',' or ']'" => (
                start,
                "this `[` is not closed, or a comma is missing after it",
            ),
            "did not find expected ',' or '}'" => (
                start,
                "this `{` is not closed, or a comma is missing after it",
            ),
            "did not find expected node content" => {
                (here, "a value is missing, or a bracket is not closed")
            }
            "found unexpected end of stream" | "found unexpected document indicator" => {
                (start, "this quote is not closed")
            }
            problem if problem.contains("escape c") || problem.contains("hexdecimal") => (
                here,
                "this is not a valid escape; write a backslash as `\\\\`, or use single quotes",
            ),
            problem if problem.contains("tag") || context.contains("a tag") => (here, BAD_TAG),
            "found character that cannot start any token" => (here, RESERVED),
            _ if ["anchor", "alias", "block scalar"]
                .iter()
                .any(|part| context.contains(part)) =>
            {
                (here, RESERVED)
            }
            _ => (here, "this is not valid YAML"),
        };
        // It looks like a space, and the error that it causes may come a line later.
        let mut nearby = self
            .text
            .get(..here)
            .unwrap_or(self.text)
            .rsplit('\n')
            .take(2);
        let note = if nearby.any(|line| line.contains('\u{a0}')) {
            "; this line or the one above holds a no-break space, which is no space to YAML"
        } else {
            ""
        };
        SyntaxError::new(offset, format!("{message}{note}"))
    }
}

const BAD_TAG: &str = "a value that starts with `!` must be quoted";
const RESERVED: &str = "a value that starts with one of @ ` % * & | > must be quoted";

fn stand_in(before: &str, rest: &str) -> Option<char> {
    match rest.as_bytes() {
        [b'\\', b'\'', ..] => {
            let backslashes = before.len() - before.trim_end_matches('\\').len();
            backslashes.is_multiple_of(2).then_some(BACKSLASH)
        }
        [b':', b',' | b'?' | b'[' | b']' | b'{' | b'}', ..] => {
            // Outside a word the colon ends a key, as in JSON.
            let earlier = before.trim_ascii_end();
            let starts_value = earlier.ends_with(':') && earlier.len() < before.len();
            let is_in_word =
                !starts_value && !earlier.ends_with(['"', '\'', '[', ']', '{', '}', ',']);
            is_in_word.then_some(COLON)
        }
        [b'!', after @ ..] => {
            // Only a tag that ends at a space is left to the parser.
            let name = after.strip_prefix(b"!").unwrap_or(after);
            let end = name
                .iter()
                .find(|byte| !byte.is_ascii_graphic() || b",!".contains(byte));
            matches!(end, Some(b',' | b'!')).then_some(BANG)
        }
        _ => None,
    }
}
