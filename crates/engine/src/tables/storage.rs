//! Object stores: their URLs and their options.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use datafusion_cypher_udfs::{CypherError, ErrorKind};
use object_store::ObjectStore;
use url::Url;

/// Each scheme, with how the names of its environment variables start.
const SCHEMES: [(&str, &str); 3] = [("s3", "AWS_"), ("gs", "GOOGLE_"), ("az", "AZURE_")];

/// Options of `object_store`, such as an endpoint and keys.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct StorageOptions(BTreeMap<String, String>);

impl<K: Into<String>, V: Into<String>> Extend<(K, V)> for StorageOptions {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, options: I) {
        self.0.extend(options.into_iter().map(|(name, value)| (name.into().to_lowercase(), value.into())));
    }
}

/// Leaves out the values, which are secrets.
impl fmt::Debug for StorageOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl StorageOptions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The options for a bucket: those of the environment that these do not give, then these.
    pub fn for_bucket(&self, bucket: &Url) -> Result<Vec<(String, String)>, CypherError> {
        let scheme = bucket.scheme();
        let prefix = SCHEMES.iter().find(|(known, _)| *known == scheme).map(|(_, prefix)| prefix);
        let prefix =
            prefix.ok_or_else(|| unsupported(format!("a URL must be s3://, gs:// or az://, not {scheme}://")))?;
        if !cfg!(feature = "cloud") {
            return Err(unsupported("tables at URLs need a build with the `cloud` feature"));
        }
        let mut options = BTreeMap::new();
        // Half of one identity and half of another is none: a session's token, say, with somebody else's keys.
        if !self.0.keys().any(|name| name.contains("key") || name.contains("token")) {
            let variables =
                std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            for (name, value) in variables.filter(|(name, _)| name.starts_with(prefix)) {
                options.extend(full_name(scheme, &name.to_lowercase()).map(|name| (name, value)));
            }
        }
        for (name, value) in &self.0 {
            let unknown = format!("`{name}` is not a storage option of {scheme}://");
            let name = full_name(scheme, name)
                .ok_or_else(|| CypherError::new(ErrorKind::DataError, "InvalidTable", unknown))?;
            options.insert(name, value.clone());
        }
        Ok(options.into_iter().collect())
    }

    pub fn connect(&self, bucket: &Url) -> Result<Arc<dyn ObjectStore>, CypherError> {
        let store = object_store::parse_url_opts(bucket, self.for_bucket(bucket)?);
        Ok(store.map_err(|error| url_error(bucket.as_str(), error))?.0.into())
    }
}

/// An option has several names. `None` if this is none of them.
#[cfg(feature = "cloud")]
fn full_name(scheme: &str, name: &str) -> Option<String> {
    fn full<K: std::str::FromStr + AsRef<str>>(name: &str) -> Option<String> {
        Some(name.parse::<K>().ok()?.as_ref().to_owned())
    }
    match scheme {
        "s3" => full::<object_store::aws::AmazonS3ConfigKey>(name),
        "gs" => full::<object_store::gcp::GoogleConfigKey>(name),
        _ => full::<object_store::azure::AzureConfigKey>(name),
    }
}

#[cfg(not(feature = "cloud"))]
fn full_name(_scheme: &str, _name: &str) -> Option<String> {
    None
}

/// The bucket, and the rest as it is written: a `?` there is a glob's, not a query's.
pub(super) fn split_url(url: &str) -> Result<(Url, &str), CypherError> {
    let start = url.find("://").map_or(0, |scheme| scheme + "://".len());
    let (bucket, key) = url.split_at(url[start..].find('/').map_or(url.len(), |slash| start + slash));
    Ok((Url::parse(bucket).map_err(|error| url_error(url, error))?, key.trim_matches('/')))
}

pub(super) fn url_error(url: &str, cause: impl fmt::Display) -> CypherError {
    super::file_error(url.as_ref(), cause)
}

pub(super) fn unsupported(cause: impl Into<String>) -> CypherError {
    CypherError::new(ErrorKind::Unsupported, "UnsupportedTable", cause)
}
