//! Lets Lance read URLs through `object_store` alone. Its own features for them also build the AWS SDK and OpenDAL.

use std::sync::Arc;

use async_trait::async_trait;
use lance_io::object_store::{ObjectStore, ObjectStoreParams, ObjectStoreProvider, ObjectStoreRegistry};
use url::Url;

/// Lance's defaults for cloud stores.
const REQUESTS_AT_ONCE: usize = 64;
const DOWNLOAD_RETRIES: usize = 3;

pub(crate) fn register(stores: &ObjectStoreRegistry) {
    for scheme in ["s3", "gs", "az"] {
        stores.insert(scheme, Arc::new(Cloud));
    }
}

#[derive(Debug)]
struct Cloud;

#[async_trait]
impl ObjectStoreProvider for Cloud {
    async fn new_store(&self, url: Url, params: &ObjectStoreParams) -> lance::Result<ObjectStore> {
        let options = params.storage_options();
        let (store, _) = lance_object_store::parse_url_opts(&url, options.into_iter().flatten())?;
        // S3 Express does not list in order, and Lance would then take the wrong manifest for the latest.
        let lists_in_order = !url.authority().ends_with("--x-s3");
        Ok(ObjectStore::new(
            store.into(),
            url,
            None,
            None,
            false,
            lists_in_order,
            REQUESTS_AT_ONCE,
            DOWNLOAD_RETRIES,
            options,
        ))
    }
}
