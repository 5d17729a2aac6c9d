//! Reads the configuration, and the operators' files that it points to.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use encoding_rs::UTF_8;

use crate::{
    engine::{
        Config,
        operator::{ConfigFile, Operator},
    },
    flink::Defaults,
    yaml,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", file.display())]
    Read { file: PathBuf, cause: io::Error },
    #[error("{}: {cause}", file.display())]
    Parse { file: PathBuf, cause: yaml::Error },
    #[error("{}: line {line}: not valid UTF-8; save the file in that encoding", file.display())]
    Encoding { file: PathBuf, line: usize },
    #[error("{} has become empty; restore it, or write `{{}}` in it if it is meant to set nothing", file.display())]
    Emptied { file: PathBuf },
}

#[derive(Debug, Default)]
pub struct Loaded {
    pub config: Config,
    pub texts: Texts,
}

/// The text of every file that was read, by which a change is noticed.
pub type Texts = BTreeMap<PathBuf, String>;

/// A file that is caught while it is rewritten, or that a template left empty, must not bring back
/// the defaults.
pub fn reload(file: &Path, last_good: &Texts) -> Result<Loaded, Error> {
    let loaded = load(Some(file))?;
    for (file, text) in &loaded.texts {
        if is_blank(text) && last_good.get(file).is_some_and(|before| !is_blank(before)) {
            return Err(Error::Emptied { file: file.clone() });
        }
    }
    Ok(loaded)
}

/// Whether a text has nothing but comments, white space, and what YAML writes for an empty
/// document.
fn is_blank(text: &str) -> bool {
    let uncommented = text
        .split(['\n', '\r'])
        .filter_map(|line| line.split('#').next());
    uncommented
        .flat_map(str::split_whitespace)
        .all(|word| matches!(word, "---" | "..." | "null" | "~"))
}

/// Gives a file's bytes: from this machine, or as a container in the cluster sees them.
pub type Read<'a> = &'a dyn Fn(&Path) -> io::Result<Vec<u8>>;

/// Loads `file`, or without one the defaults.
pub fn load(file: Option<&Path>) -> Result<Loaded, Error> {
    match file {
        Some(file) => load_from(file, &|file| fs::read(file)),
        None => Ok(Loaded::default()),
    }
}

pub fn load_from(file: &Path, read: Read) -> Result<Loaded, Error> {
    let bytes = read(file).map_err(|cause| Error::Read {
        file: file.into(),
        cause,
    })?;
    let (text, _, is_malformed) = UTF_8.decode(&bytes);
    if is_malformed {
        let valid = text
            .chars()
            .take_while(|it| *it != char::REPLACEMENT_CHARACTER);
        return Err(Error::Encoding {
            file: file.into(),
            line: 1 + valid.filter(|it| *it == '\n').count(),
        });
    }
    let config: Option<Config> = yaml::parse_strictly(&text).map_err(|cause| Error::Parse {
        file: file.into(),
        cause,
    })?;
    let mut config = config.unwrap_or_default();
    let mut reader = Reader {
        read,
        base: file.parent().unwrap_or(file),
        texts: [(file.into(), text.into())].into(),
    };
    for operator in &mut config.operators.list {
        reader.fill(operator)?;
    }
    Ok(Loaded {
        config,
        texts: reader.texts,
    })
}

/// Reads one operator's files.
pub fn read_defaults(operator: &mut Operator, read: Read) -> Result<(), Error> {
    let mut reader = Reader {
        read,
        base: Path::new(""),
        texts: Texts::new(),
    };
    reader.fill(operator)
}

/// Reads the operators' files.
struct Reader<'a> {
    read: Read<'a>,
    /// What a `configDir` is relative to.
    base: &'a Path,
    texts: Texts,
}

impl Reader<'_> {
    /// An absent file is no error: the operator, and with it its ConfigMap, may be installed later.
    fn fill(&mut self, operator: &mut Operator) -> Result<(), Error> {
        let directories = operator.directories().iter();
        let directories: Vec<_> = directories.map(|it| self.base.join(it)).collect();
        let Some((first, overrides)) = directories.split_first() else {
            return Ok(());
        };
        let mut files = self.files_in(first, operator.config_file)?;
        let mut absent = Vec::from_iter(files.is_empty().then(|| first.clone()));
        for directory in overrides {
            let mut over = self.files_in(directory, operator.config_file)?;
            // `configFile` chooses between two files, and an overriding directory may have only the
            // other.
            if over.is_empty() {
                over = self.files_in(directory, None)?;
            }
            if over.is_empty() {
                absent.push(directory.clone());
            }
            let combined = files.iter().flat_map(|file| {
                over.iter()
                    .map(|over| file.clone().overridden_by(over.clone()))
            });
            files = combined.collect();
        }
        operator.files = files;
        operator.absent_dirs = absent;
        operator.config_file = operator.config_file.or_else(|| self.only_file(first));
        Ok(())
    }

    /// The file that the operator must be reading, since its directory has no other.
    fn only_file(&self, directory: &Path) -> Option<ConfigFile> {
        match ConfigFile::ALL.map(|file| self.texts.contains_key(&directory.join(file.name()))) {
            [true, false] => Some(ConfigFile::FlinkConf),
            [false, true] => Some(ConfigFile::ConfigYaml),
            _ => None,
        }
    }

    /// The files of one directory that the operator may read.
    fn files_in(&mut self, dir: &Path, chosen: Option<ConfigFile>) -> Result<Vec<Defaults>, Error> {
        let mut read = |file: ConfigFile| match chosen {
            Some(chosen) if chosen != file => Ok(None),
            _ => self.text(dir.join(file.name())),
        };
        let mut files: Vec<_> = read(ConfigFile::FlinkConf)?
            .iter()
            .map(|text| Defaults::from_flink_conf(text))
            .collect();
        match read(ConfigFile::ConfigYaml)?.map(|text| Defaults::from_config_yaml(&text)) {
            Some(Ok(defaults)) if !files.contains(&defaults) => files.push(defaults),
            // Beside another file, one that does not parse cannot be the one that a running operator
            // reads.
            Some(Err(cause)) if files.is_empty() => {
                return Err(Error::Parse {
                    file: dir.join(ConfigFile::ConfigYaml.name()),
                    cause,
                });
            }
            _ => {}
        }
        Ok(files)
    }

    /// As in Flink, a byte that is not UTF-8 is replaced, which does no harm in a comment.
    fn text(&mut self, file: PathBuf) -> Result<Option<String>, Error> {
        let text = match (self.read)(&file) {
            Ok(bytes) => UTF_8.decode(&bytes).0.into_owned(),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(Error::Read { file, cause }),
        };
        self.texts.insert(file, text.clone());
        Ok(Some(text))
    }
}
