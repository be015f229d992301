//! The objects of one bucket.

use std::sync::{Arc, Weak};

use futures::future::{join_all, ready};
use futures::{StreamExt, TryStreamExt};
use glob::{MatchOptions, Pattern};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use parking_lot::Mutex;
use url::Url;

use crate::error::url_error;
use crate::files::FileFormat;
use crate::listing::{
    DELTA_LOG, GLOB_SIGNS, ICEBERG_METADATA, LANCE_VERSIONS, check_not_versioned, check_plain_object, is_hidden_folder,
    is_iceberg_metadata, is_marker,
};
use crate::storage::split_url;
use crate::{Format, Opener, StorageOptions, TableError};

/// The stores that sessions have from us. Each has one table's options, and so is not for another table.
static REGISTERED: Mutex<Vec<Weak<dyn ObjectStore>>> = Mutex::new(Vec::new());

#[derive(Debug, Clone)]
pub(crate) struct Bucket {
    pub url: Url,
    pub store: Arc<dyn ObjectStore>,
}

/// An object, with the names of the folders between the table's own and it.
pub(crate) struct Listed {
    pub meta: ObjectMeta,
    pub folders: Vec<String>,
}

impl Bucket {
    /// The bucket of `url`, and the rest of it. Without options, a store that the host has registered is used.
    pub fn connect<'u>(url: &'u str, storage: &StorageOptions, opener: &Opener) -> Result<(Self, &'u str), TableError> {
        let ((bucket, key), stores) = (split_url(url)?, &opener.session.runtime_env().object_store_registry);
        let mut registered = REGISTERED.lock();
        let store = match stores.get_store(&bucket) {
            Ok(store) if storage.is_empty() && !registered.iter().any(|ours| ours.ptr_eq(&Arc::downgrade(&store))) => {
                store
            }
            Ok(_) => storage.connect(&bucket)?,
            Err(_) => {
                // DataFusion's scan looks a store up, though it reads through ours.
                let store = storage.connect(&bucket)?;
                registered.retain(|store| store.strong_count() > 0);
                registered.push(Arc::downgrade(&store));
                stores.register_store(&bucket, Arc::clone(&store));
                store
            }
        };
        Ok((Self { url: bucket, store }, key))
    }

    /// The URL of an object, for messages.
    pub fn name(&self, path: &Path) -> String {
        match self.url.scheme() {
            "file" => format!("/{path}"),
            _ => format!("{}/{path}", self.url.as_str().trim_end_matches('/')),
        }
    }

    /// The format of a folder that keeps a log of its versions.
    pub async fn versioned_format(&self, folder: &Path) -> Result<Option<Format>, TableError> {
        let logs = [(LANCE_VERSIONS, Format::Lance), (DELTA_LOG, Format::Delta), (ICEBERG_METADATA, Format::Iceberg)];
        let probes = logs.map(|(log, format)| {
            let is_proof = move |meta: &ObjectMeta| {
                ready(format != Format::Iceberg || is_iceberg_metadata(meta.location.as_ref()))
            };
            let mut proofs = self.store.list(Some(&folder.clone().join(log))).try_filter(is_proof).boxed();
            async move { Ok(proofs.try_next().await?.map(|_| format)) }
        });
        let found: object_store::Result<Vec<_>> = join_all(probes).await.into_iter().collect();
        Ok(found.map_err(|error| url_error(&self.name(folder), error))?.into_iter().flatten().next())
    }

    /// The object, or the objects of the folder or the glob, sorted by name.
    pub async fn find(&self, url: &str, key: &str, may_be_object: bool) -> Result<Vec<Listed>, TableError> {
        let plain: Vec<&str> = key.split('/').take_while(|part| !part.contains(GLOB_SIGNS)).collect();
        let root = Path::parse(plain.join("/")).map_err(|error| url_error(url, error))?;
        let pattern = key.contains(GLOB_SIGNS).then(|| Pattern::new(key)).transpose().map_err(|e| url_error(url, e))?;
        // Whoever may read an object need not be allowed to list its bucket.
        if pattern.is_none() && !key.is_empty() && (may_be_object || FileFormat::of(key.as_ref()).is_ok()) {
            match self.store.head(&root).await {
                Err(object_store::Error::NotFound { .. }) => {}
                found => return Ok(vec![Listed { meta: found.map_err(|e| url_error(url, e))?, folders: Vec::new() }]),
            }
        }
        let mut all: Vec<ObjectMeta> =
            self.store.list(Some(&root)).try_collect().await.map_err(|e| url_error(url, e))?;
        all.sort_by(|a, b| a.location.cmp(&b.location));
        let by_folder = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let (mut found, mut refused) = (Vec::new(), Vec::new());
        for meta in all {
            refused.extend(
                check_plain_object(&self.name(&meta.location)).err().map(|error| (meta.location.clone(), error)),
            );
            let name: &str = meta.location.as_ref();
            let mut ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
            let mut folders: Vec<String> = name.split('/').skip(root.parts().count()).map(str::to_owned).collect();
            let file = folders.pop().unwrap_or_default();
            let is_named = |name: &str| key.split('/').any(|part| part == name);
            if !is_marker(&file, meta.size == 0)
                && folders.iter().all(|name| is_named(name) || !is_hidden_folder(name))
                && pattern.as_ref().is_none_or(|pattern| ends.any(|end| pattern.matches_with(&name[..end], by_folder)))
            {
                found.push(Listed { meta, folders });
            }
        }
        self.check_outside_tables(&root, &found, refused).await?;
        if found.is_empty() { Err(url_error(url, "no files were found")) } else { Ok(found) }
    }

    /// Fails if any of the objects that were `found` belongs to a table with a log. `logs` are the logs below `root`.
    async fn check_outside_tables(
        &self,
        root: &Path,
        found: &[Listed],
        logs: Vec<(Path, TableError)>,
    ) -> Result<(), TableError> {
        let mut checked = None;
        for (log, error) in logs {
            let table = log.parent().and_then(|folder| folder.parent()).unwrap_or_default();
            if checked.as_ref() != Some(&table)
                && found.iter().any(|object| object.meta.location.prefix_matches(&table))
            {
                return Err(error);
            }
            checked = Some(table);
        }
        let above: Vec<Path> = std::iter::successors(root.parent(), Path::parent).collect();
        for (folder, format) in
            above.iter().zip(join_all(above.iter().map(|folder| self.versioned_format(folder))).await)
        {
            // The reader may be allowed to list only its own folder.
            check_not_versioned(&self.name(folder), format.ok().flatten())?;
        }
        Ok(())
    }
}
