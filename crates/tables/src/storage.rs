//! Object stores: their URLs and their options.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use object_store::ObjectStore;
use url::Url;

use crate::TableError;
use crate::error::{invalid, unsupported, url_error};

/// Each scheme, with how the names of its environment variables start.
const SCHEMES: [(&str, &str); 3] = [("s3", "AWS_"), ("gs", "GOOGLE_"), ("az", "AZURE_")];

/// An option with one of these in its full name says who is reading.
const CREDENTIALS: [&str; 7] =
    ["access_key", "account_key", "sas_key", "secret", "token", "service_account", "credentials"];
/// These hold the text of a file.
const MULTILINE: [&str; 2] = ["google_service_account_key", "proxy_ca_certificate"];

type Options = BTreeMap<String, String>;

/// Options of `object_store`, such as an endpoint and keys.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct StorageOptions {
    /// For all tables of a graph.
    shared: Options,
    own: Options,
}

impl<K: Into<String>, V: Into<String>> Extend<(K, V)> for StorageOptions {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, options: I) {
        self.own.extend(options.into_iter().map(|(name, value)| (name.into().to_lowercase(), value.into())));
    }
}

/// Leaves out the values, which are secrets.
impl fmt::Debug for StorageOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.shared.keys().chain(self.own.keys())).finish()
    }
}

impl StorageOptions {
    pub(crate) fn share<'a>(&mut self, options: impl Iterator<Item = (&'a String, String)>) {
        self.shared.extend(options.map(|(name, value)| (name.to_lowercase(), value)));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shared.is_empty() && self.own.is_empty()
    }

    /// The options for a bucket: the environment's, overridden by the shared ones, overridden by the own.
    pub(crate) fn for_bucket(&self, bucket: &Url) -> Result<Options, TableError> {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        self.over_variables(bucket.scheme(), variables)
    }

    fn over_variables(
        &self,
        scheme: &str,
        variables: impl Iterator<Item = (String, String)>,
    ) -> Result<Options, TableError> {
        let prefix = SCHEMES.iter().find(|(known, _)| *known == scheme).map(|(_, prefix)| prefix);
        let prefix =
            prefix.ok_or_else(|| unsupported(format!("a URL must be s3://, gs:// or az://, not {scheme}://")))?;
        if !cfg!(feature = "cloud") {
            return Err(unsupported("tables at URLs need a build with the `cloud` feature"));
        }
        let variables = variables.filter(|(name, value)| name.starts_with(prefix) && !value.is_empty());
        let mut options: Options =
            variables.filter_map(|(name, value)| Some((full_name(scheme, &name.to_lowercase())?, value))).collect();
        for given in [&self.shared, &self.own] {
            override_with(&mut options, of_scheme(scheme, given)?);
        }
        options.iter().try_for_each(|(name, value)| check_value(name, value))?;
        Ok(options)
    }

    /// A store for the bucket at an `s3://`, `gs://` or `az://` URL. These options override the environment's.
    pub fn connect(&self, bucket: &Url) -> Result<Arc<dyn ObjectStore>, TableError> {
        let store = object_store::parse_url_opts(bucket, self.for_bucket(bucket)?);
        Ok(store.map_err(|error| url_error(bucket.as_str(), error))?.0.into())
    }
}

/// By their full names, and without those that are another scheme's.
fn of_scheme(scheme: &str, given: &Options) -> Result<Options, TableError> {
    let mut options = Options::new();
    for (name, value) in given {
        if let Some(name) = full_name(scheme, name) {
            options.insert(name, value.clone());
        } else if SCHEMES.iter().all(|(other, _)| full_name(other, name).is_none()) {
            return Err(invalid(format!("`{name}` is not a storage option of {scheme}://")));
        }
    }
    Ok(options)
}

fn override_with(options: &mut Options, stronger: Options) {
    let is_credential = |name: &String| CREDENTIALS.iter().any(|part| name.contains(part));
    // Half of one identity and half of another is none: a session's token, say, with somebody else's keys.
    if stronger.keys().any(is_credential) {
        options.retain(|name, _| !is_credential(name));
    }
    if stronger.contains_key("aws_endpoint") {
        // object_store prefers this one.
        options.remove("aws_endpoint_url_s3");
    }
    options.extend(stronger);
}

/// object_store panics on a value that does not fit into a URL or a header.
fn check_value(name: &str, value: &str) -> Result<(), TableError> {
    let is_url = name.starts_with("aws_") && name.contains("endpoint") || name == "google_base_url";
    let is_http =
        || value.contains("://") && Url::parse(value).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
    let fault = if value.contains(char::is_control) && !MULTILINE.contains(&name) {
        "has a line break or another control character"
    } else if (is_url || name.ends_with("region")) && !value.bytes().all(|byte| byte.is_ascii_graphic()) {
        "has a space or a character that is not ASCII"
    } else if is_url && !is_http() {
        "is not a URL that starts with http:// or https://"
    } else {
        return Ok(());
    };
    Err(invalid(format!("the storage option `{name}` {fault}")))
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
pub(crate) fn split_url(url: &str) -> Result<(Url, &str), TableError> {
    let start = url.find("://").map_or(0, |scheme| scheme + "://".len());
    let (bucket, key) = url.split_at(url[start..].find('/').map_or(url.len(), |slash| start + slash));
    Ok((Url::parse(bucket).map_err(|error| url_error(url, error))?, key.trim_matches('/')))
}

#[cfg(all(test, feature = "cloud"))]
mod tests {
    use super::*;

    fn pairs(text: &str) -> Options {
        text.split_whitespace().filter_map(|pair| pair.split_once('=')).map(|(a, b)| (a.into(), b.into())).collect()
    }

    #[test]
    fn stronger_options_override_and_credentials_do_not_mix() {
        for (scheme, variables, shared, own, expected) in [
            ("s3", "AWS_REGION=a AWS_TOKEN=t", "", "access_key_id=k", "aws_region=a aws_access_key_id=k"),
            ("s3", "AWS_TOKEN=t", "", "sse_kms_key_id=k", "aws_session_token=t aws_sse_kms_key_id=k"),
            ("s3", "AWS_ENDPOINT_URL_S3=http://a", "endpoint=http://b", "", "aws_endpoint=http://b"),
            ("s3", "", "region=a timeout=1s token=t", "aws_region=b", "aws_region=b timeout=1s aws_session_token=t"),
            ("s3", "AWS_ENDPOINT=", "token=t", "access_key_id=k", "aws_access_key_id=k"),
            ("gs", "AWS_REGION=a", "aws_region=a google_service_account=f", "", "google_service_account=f"),
        ] {
            let options = StorageOptions { shared: pairs(shared), own: pairs(own) };
            assert_eq!(options.over_variables(scheme, pairs(variables).into_iter()).unwrap(), pairs(expected));
        }
    }
}
