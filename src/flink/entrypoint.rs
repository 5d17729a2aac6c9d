//! The command line of a standalone application, which Flink's entry point and the job share.
//!
//! The entry point reads options from the front, up to the first argument that is none of its own.
//! It takes a long option by any prefix, with one dash or two, and a short one with its value
//! attached.

use super::version::FlinkVersion;

/// One of the entry point's options.
struct Flag {
    short: &'static str,
    long: &'static str,
    values: Values,
    since: FlinkVersion,
    is_in_flink_2: bool,
}

#[derive(Clone, Copy)]
enum Values {
    None,
    One,
    Many,
}

const fn flag(short: &'static str, long: &'static str, values: Values) -> Flag {
    Flag {
        short,
        long,
        values,
        since: FlinkVersion(1, 0),
        is_in_flink_2: true,
    }
}

const FLAGS: [Flag; 8] = [
    flag("c", "configDir", Values::One),
    flag("j", "job-classname", Values::One),
    flag("jid", "job-id", Values::One),
    flag("s", "fromSavepoint", Values::One),
    flag("n", "allowNonRestoredState", Values::None),
    Flag {
        since: FlinkVersion(1, 19),
        ..flag("jars", "jars", Values::Many)
    },
    Flag {
        is_in_flink_2: false,
        ..flag("h", "host", Values::One)
    },
    Flag {
        is_in_flink_2: false,
        ..flag("r", "webui-port", Values::One)
    },
];

/// An argument that the entry point would take, though it seems to be meant for the job.
#[derive(Debug, PartialEq, Eq)]
pub struct Taken {
    pub index: usize,
    /// The option that it is read as, without its dashes.
    pub option: &'static str,
}

/// An option that only Flink has, written out in full, counts as meant for the entry point.
pub fn first_taken(arguments: &[&str], version: FlinkVersion) -> Option<Taken> {
    let flags = || {
        FLAGS
            .iter()
            .filter(|flag| version >= flag.since && (flag.is_in_flink_2 || version.0 < 2))
    };
    let mut rest = arguments.iter().enumerate().peekable();
    while let Some((index, argument)) = rest.next() {
        let word = argument.split('=').next()?;
        let name = word
            .strip_prefix("--")
            .or(word.strip_prefix('-'))
            .filter(|name| !name.is_empty())?;
        let has_two_dashes = word.starts_with("--");
        let meant = flags().find(|flag| flag.long == name && name != "host");
        let values = match meant {
            Some(flag) => flag.values,
            None if word == "-D" => Values::One,
            None if word.starts_with("-D") => Values::None,
            None => {
                let by_short = || flags().find(|flag| !has_two_dashes && flag.short == name);
                let by_prefix = || flags().find(|flag| flag.long.starts_with(name));
                let by_letter =
                    || flags().find(|flag| !has_two_dashes && name.starts_with(flag.short));
                let flag = by_short().or_else(by_prefix).or_else(by_letter)?;
                return Some(Taken {
                    index,
                    option: flag.long,
                });
            }
        };
        match values {
            Values::One if !argument.contains('=') => drop(rest.next()),
            Values::Many => while rest.next_if(|(_, value)| !value.starts_with('-')).is_some() {},
            Values::One | Values::None => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(line: &str, version: FlinkVersion) -> Option<(usize, &'static str)> {
        first_taken(&line.split(' ').collect::<Vec<_>>(), version)
            .map(|taken| (taken.index, taken.option))
    }

    /// Which arguments reach the job was read off the parsers of Flink 1.18.1, 1.20.3 and 2.2.1.
    #[test]
    fn the_entry_point_takes_its_own_options_from_the_front() {
        let (old, one, two) = (FlinkVersion(1, 18), FlinkVersion(1, 20), FlinkVersion(2, 2));
        for (line, option) in [
            ("--host db", "host"),
            ("--host=db", "host"),
            ("-hosts db", "host"),
            ("--config app.yaml", "configDir"),
            ("--from 2020", "fromSavepoint"),
            ("-sleep 3", "fromSavepoint"),
            ("-name orders", "allowNonRestoredState"),
            ("-rate 5", "webui-port"),
            ("--jar a.jar", "jars"),
        ] {
            assert_eq!(taken(line, one), Some((0, option)), "{line}");
        }
        for line in [
            "--topic in --host db",
            "--hostname db",
            "--job-name a",
            "-input f",
            "-- --host db",
            "-",
            "x",
        ] {
            assert_eq!(taken(line, one), None, "{line}");
        }
        assert_eq!(taken("--jar a.jar", old), None);
        assert_eq!(taken("--host db", two), None);
    }

    #[test]
    fn flinks_own_options_are_passed_over() {
        let line = "-Da=b -D c=d --jars a.jar b.jar --job-id 00 --allowNonRestoredState --config f";
        assert_eq!(taken(line, FlinkVersion(1, 20)), Some((9, "configDir")));
    }
}
