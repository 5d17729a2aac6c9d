//! Reads the configuration, and the operators' files that it points to.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    engine::{
        Config,
        operator::{ConfigFile, Directories, Operator},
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

/// Loads `file`, or without one the defaults.
pub fn load(file: Option<&Path>) -> Result<Loaded, Error> {
    let Some(file) = file else {
        return Ok(Loaded::default());
    };
    let bytes = fs::read(file).and_then(yaml::decode);
    let text = bytes.map_err(|cause| Error::Read {
        file: file.into(),
        cause,
    })?;
    let config: Option<Config> = yaml::parse_strictly(&text).map_err(|cause| Error::Parse {
        file: file.into(),
        cause,
    })?;
    let mut loaded = Loaded {
        config: config.unwrap_or_default(),
        texts: [(file.into(), text)].into(),
    };
    for operator in &mut loaded.config.operators.list {
        let base = file.parent().unwrap_or(file);
        operator.files = operator_files(operator, base, &mut loaded.texts)?;
        operator.config_file = operator
            .config_file
            .or_else(|| only_file(operator, base, &loaded.texts));
    }
    Ok(loaded)
}

/// The file that the operator must be reading, since its directory has no other.
fn only_file(operator: &Operator, base: &Path, texts: &Texts) -> Option<ConfigFile> {
    let directory = base.join(operator.config_dir.as_ref()?.as_slice().first()?);
    match ["flink-conf.yaml", "config.yaml"].map(|name| texts.contains_key(&directory.join(name))) {
        [true, false] => Some(ConfigFile::FlinkConf),
        [false, true] => Some(ConfigFile::ConfigYaml),
        _ => None,
    }
}

/// An absent file is no error: the operator, and with it its ConfigMap, may be installed later.
fn operator_files(
    operator: &Operator,
    base: &Path,
    texts: &mut Texts,
) -> Result<Vec<Defaults>, Error> {
    let directories = operator
        .config_dir
        .as_ref()
        .map_or(&[][..], Directories::as_slice);
    let Some((first, overrides)) = directories.split_first() else {
        return Ok(Vec::new());
    };
    let mut files = files_in(&base.join(first), operator.config_file, texts)?;
    for directory in overrides {
        let mut over = files_in(&base.join(directory), operator.config_file, texts)?;
        // `configFile` chooses between two files, and an overriding directory may have only the
        // other.
        if over.is_empty() {
            over = files_in(&base.join(directory), None, texts)?;
        }
        let combined = files.iter().flat_map(|file| {
            over.iter()
                .map(|over| file.clone().overridden_by(over.clone()))
        });
        files = combined.collect();
    }
    Ok(files)
}

/// The files of one directory that the operator may read.
fn files_in(
    dir: &Path,
    chosen: Option<ConfigFile>,
    texts: &mut Texts,
) -> Result<Vec<Defaults>, Error> {
    let mut read = |format, name| {
        let file = dir.join(name);
        let text = match fs::read(&file).and_then(yaml::decode) {
            _ if chosen.is_some_and(|chosen| chosen != format) => None,
            Ok(text) => Some(text),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(Error::Read { file, cause }),
        };
        texts.extend(text.clone().map(|text| (file, text)));
        Ok(text)
    };
    let mut files: Vec<_> = read(ConfigFile::FlinkConf, "flink-conf.yaml")?
        .iter()
        .map(|text| Defaults::from_flink_conf(text))
        .collect();
    match read(ConfigFile::ConfigYaml, "config.yaml")?.map(|text| Defaults::from_config_yaml(&text))
    {
        Some(Ok(defaults)) if !files.contains(&defaults) => files.push(defaults),
        // Beside another file, one that does not parse cannot be the one that a running operator
        // reads.
        Some(Err(cause)) if files.is_empty() => {
            return Err(Error::Parse {
                file: dir.join("config.yaml"),
                cause,
            });
        }
        _ => {}
    }
    Ok(files)
}
