//! What an item of `flink-admission/plugins` stands for.

use std::sync::LazyLock;

use url::Url;

use super::settings::Settings;
use crate::{
    installer::download::{self, Checksum, Download, PluginName, parse_pin, parse_url},
    kubernetes::Name,
};

static MAVEN_CENTRAL: LazyLock<Result<Url, url::ParseError>> =
    LazyLock::new(|| Url::parse("https://repo.maven.apache.org/maven2"));

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plugin<'a> {
    /// A jar in the image's `opt/`.
    Bundled(PluginName),
    Fetched {
        download: Download,
        auth_secret: Option<&'a Name>,
    },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refused {
    #[error(transparent)]
    Invalid(#[from] download::Invalid),
    #[error("its version is not one such as 1.20.3")]
    Version,
    #[error("its URL does not end in a file name to call it by; write NAME=URL")]
    Unnamed,
    #[error("its URL is not below any of `plugins.allowedUrls`")]
    NotAllowed,
}

impl<'a> Plugin<'a> {
    pub fn resolve(item: &str, settings: &'a Settings) -> Result<Self, Refused> {
        if item.contains(':') {
            return Self::from_url(item, settings);
        }
        if let Some((name, version)) = item.split_once('@') {
            return Self::from_maven(name, version, settings);
        }
        let name: PluginName = item.parse()?;
        Ok(match settings.catalog.get(&name) {
            Some(entry) => Self::Fetched {
                download: Download::new(name, entry.url.clone(), entry.checksum.clone())?,
                auth_secret: entry.auth_secret.as_ref(),
            },
            None => Self::Bundled(name),
        })
    }

    fn from_url(item: &str, settings: &Settings) -> Result<Self, Refused> {
        let (name, source) = match item.split_once('=') {
            Some((name, source)) if !name.contains(':') => (Some(name), source),
            _ => (None, item),
        };
        let (url, checksum) = match source.split_once('#') {
            Some((url, pin)) => (parse_url(url)?, Checksum::Sha256(parse_pin(pin)?)),
            None => (parse_url(source)?, Checksum::None),
        };
        if settings
            .allowed_urls
            .as_ref()
            .is_some_and(|allowed| !allowed.iter().any(|base| base.contains(&url)))
        {
            return Err(Refused::NotAllowed);
        }
        let file = url.path().rsplit('/').next().unwrap_or_default();
        let name = match name {
            Some(name) => name.parse()?,
            None => file
                .trim_end_matches(".jar")
                .parse()
                .map_err(|_| Refused::Unnamed)?,
        };
        Ok(Self::Fetched {
            download: Download::new(name, url, checksum)?,
            auth_secret: None,
        })
    }

    fn from_maven(name: &str, version: &str, settings: &'a Settings) -> Result<Self, Refused> {
        let name: PluginName = name.strip_prefix("flink-").unwrap_or(name).parse()?;
        if !version.starts_with(|c: char| c.is_ascii_digit())
            || version.parse::<PluginName>().is_err()
        {
            return Err(Refused::Version);
        }
        let mut url = match &settings.maven_repository {
            Some(repository) => repository.0.clone(),
            None => MAVEN_CENTRAL.clone().map_err(download::Invalid::Url)?,
        };
        let artifact = format!("flink-{name}");
        url.path_segments_mut()
            .map_err(|()| download::Invalid::Scheme)?
            .pop_if_empty()
            .extend([
                "org",
                "apache",
                "flink",
                &artifact,
                version,
                &format!("{artifact}-{version}.jar"),
            ]);
        let download = Download::new(name, url, Checksum::Maven)?;
        Ok(Self::Fetched {
            download,
            auth_secret: settings.maven_auth_secret.as_ref(),
        })
    }

    /// What is at stake if it is downloaded over plain HTTP with no SHA-256 to check it by, as a
    /// clause.
    pub fn risk(&self) -> Option<&'static str> {
        match self {
            Self::Fetched {
                download,
                auth_secret,
            } if download.url.scheme() == "http" && download.checksum == Checksum::Maven => {
                Some(match auth_secret {
                    Some(_) => {
                        "so the jar could be replaced on the way, and the credentials could be read"
                    }
                    None => "so the jar could be replaced on the way",
                })
            }
            _ => None,
        }
    }

    pub fn name(&self) -> &PluginName {
        match self {
            Self::Bundled(name)
            | Self::Fetched {
                download: Download { name, .. },
                ..
            } => name,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml;

    fn resolve(item: &str) -> Result<String, String> {
        let settings: Settings = yaml::parse(
            "mavenRepository: https://m.test/maven2/\nallowedUrls: [https://m.test/jars, 'http://m.test:81']\n\
             catalog: {vault: {url: https://vault.test/v.jar, authSecret: login}}",
        )
        .unwrap();
        match Plugin::resolve(item, &settings).map_err(|refused| refused.to_string())? {
            Plugin::Bundled(name) => Ok(format!("opt {name}")),
            Plugin::Fetched {
                download,
                auth_secret: None,
            } => Ok(download.to_string()),
            Plugin::Fetched {
                download,
                auth_secret: Some(secret),
            } => Ok(format!("{download} {secret}")),
        }
    }

    #[test]
    fn all_four_forms_resolve() {
        let pin = format!("#sha256={}", "ab".repeat(32));
        let maven =
            "s3=https://m.test/maven2/org/apache/flink/flink-s3/1.20.3/flink-s3-1.20.3.jar#maven";
        for (item, expected) in [
            ("vault", "vault=https://vault.test/v.jar login"),
            ("s3-fs-presto", "opt s3-fs-presto"),
            ("s3@1.20.3", maven),
            ("flink-s3@1.20.3", maven),
            (
                "https://M.test:443/jars/a-1.jar?x=y",
                "a-1=https://m.test/jars/a-1.jar?x=y",
            ),
            (
                &format!("b=http://m.test:81/get{pin}"),
                &format!("b=http://m.test:81/get{pin}"),
            ),
        ] {
            assert_eq!(resolve(item).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn a_bad_item_is_refused_with_its_reason() {
        for (item, reason) in [
            ("../conf", "plain directory name"),
            ("$(id)", "plain directory name"),
            ("../x=https://m.test/jars/a.jar", "plain directory name"),
            ("s3@../../x", "its version"),
            ("s3@", "its version"),
            ("https://m.test/jars/", "NAME=URL"),
            ("http://m.test:81/a.jar", "needs a SHA-256"),
            ("https://m.test/jars/a.jar#md5=00", "64 hexadecimal digits"),
            ("https://m.test/jars/a.jar#maven", "64 hexadecimal digits"),
            ("file:///etc/passwd", "neither https nor http"),
            ("https://me:pw@m.test/jars/a.jar", "holds credentials"),
            ("https://m.test/jars-evil/a.jar", "allowedUrls"),
            ("https://m.test.evil.test/jars/a.jar", "allowedUrls"),
            ("https://m.test:8443/jars/a.jar", "allowedUrls"),
            ("https://m.test/jars/../a.jar", "allowedUrls"),
            ("https://m.test/jars/..%2Fa.jar", "allowedUrls"),
            ("https://m.test/jars/..;/a.jar", "allowedUrls"),
        ] {
            let refusal = resolve(item).unwrap_err();
            assert!(refusal.contains(reason), "{item}: {refusal}");
        }
    }
}
