//! The certificate, key and client CA that come from files.
//!
//! They are read again and compared by content, because the kubelet updates a volume by swapping a
//! symbolic link, which neither a watch on the file nor its modification time shows reliably.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Args, ClientCa, Error, Slot, pair::Pair};

pub struct Files {
    certificate_and_key: Option<(PathBuf, PathBuf)>,
    slot: Arc<Slot>,
    client_ca: Option<(PathBuf, Arc<ClientCa>)>,
}

impl Files {
    pub async fn load(args: &Args, slot: Arc<Slot>) -> Result<Self, Error> {
        let certificate_and_key = args.tls_cert.clone().zip(args.tls_key.clone());
        let mut files = Self {
            certificate_and_key,
            slot,
            client_ca: None,
        };
        files.reload_pair().await?;
        if let Some(path) = &args.client_ca {
            let client_ca = ClientCa::new(read(path).await?).map_err(|flaw| Error::ClientCa {
                path: path.clone(),
                flaw,
            })?;
            files.client_ca = Some((path.clone(), Arc::new(client_ca)));
        }
        Ok(files)
    }

    pub fn client_ca(&self) -> Option<Arc<ClientCa>> {
        self.client_ca
            .as_ref()
            .map(|(_, client_ca)| Arc::clone(client_ca))
    }

    /// A bad pair does not hold up a good client CA, nor the reverse.
    pub async fn reload(&self) -> Result<(), Error> {
        let pair = self.reload_pair().await;
        let client_ca = self.reload_client_ca().await;
        pair.and(client_ca)
    }

    async fn reload_pair(&self) -> Result<(), Error> {
        let Some((certificate, key)) = &self.certificate_and_key else {
            return Ok(());
        };
        let (certificate_pem, key_pem) = (read(certificate).await?, read(key).await?);
        let is_same = |pair: Arc<Pair>| {
            pair.certificate_pem() == certificate_pem && pair.key_pem() == key_pem
        };
        if !self.slot.current().is_some_and(is_same) {
            let pair = Pair::parse(&certificate_pem, &key_pem).map_err(|flaw| Error::Pair {
                certificate: certificate.clone(),
                key: key.clone(),
                flaw,
            })?;
            self.slot.serve(&pair);
        }
        Ok(())
    }

    async fn reload_client_ca(&self) -> Result<(), Error> {
        let Some((path, client_ca)) = &self.client_ca else {
            return Ok(());
        };
        client_ca
            .update(read(path).await?)
            .map_err(|flaw| Error::ClientCa {
                path: path.clone(),
                flaw,
            })
    }
}

async fn read(path: &Path) -> Result<Vec<u8>, Error> {
    tokio::fs::read(path).await.map_err(|cause| Error::Read {
        path: path.to_owned(),
        cause,
    })
}
