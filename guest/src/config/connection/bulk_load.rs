//! An external stage, whose storage is written directly. Options are named as in `object_store`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Origin, StageName};
use crate::base::{Ident, Secret, TableName, shorten};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkLoadSettings {
    /// The external stage, which must exist.
    stage: String,
    /// The stage's own URL: `s3://bucket/path/`, `gcs://bucket/path/` or
    /// `azure://account.blob.core.windows.net/container/path/`.
    url: String,
    /// Credentials that can write there, such as `aws_access_key_id`.
    #[serde(default)]
    storage_options: BTreeMap<String, Secret>,
    /// How fields match existing columns. By default, CASE_INSENSITIVE.
    match_by_column_name: Option<Matching>,
    /// Remove files once they are committed.
    #[serde(default)]
    purge: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Matching {
    #[serde(alias = "case_sensitive")]
    CaseSensitive,
    #[serde(alias = "case_insensitive")]
    CaseInsensitive,
}

#[derive(Clone, Debug)]
pub struct ExternalStage {
    pub store: Store,
    /// In place of the cloud's own address. The bucket then starts the path.
    pub endpoint: Option<Origin>,
    /// Empty, or a path of `endpoint` that starts with a slash and does not end with one.
    pub endpoint_path: String,
    /// On Azure, the container.
    pub bucket: String,
    /// Empty, or ending with a slash.
    pub prefix: String,
    pub purge: bool,
}

#[derive(Clone, Debug)]
pub enum Store {
    S3 { region: String, keys: S3Keys },
    Azure { account: String, domain: String, credential: AzureCredential },
    Gcs(GcsCredential),
}

#[derive(Clone, Debug)]
pub struct S3Keys {
    pub id: Secret,
    pub secret: Secret,
    pub token: Option<Secret>,
}

#[derive(Clone, Debug)]
pub enum AzureCredential {
    Sas(Secret),
    /// In valid base64.
    AccountKey(Secret),
    Bearer(Secret),
}

#[derive(Clone, Debug)]
pub enum GcsCredential {
    Bearer(Secret),
    ServiceAccount(ServiceAccount),
}

#[derive(Clone, Debug, Deserialize)]
pub struct ServiceAccount {
    pub client_email: String,
    pub private_key_id: String,
    pub private_key: Secret,
}

impl BulkLoadSettings {
    pub fn is_case_sensitive(&self) -> bool {
        self.match_by_column_name == Some(Matching::CaseSensitive)
    }

    pub fn validate(
        self,
        database: &Ident,
        schema: &Ident,
    ) -> Result<(StageName, ExternalStage), String> {
        const FORMS: &str = "`url` must be s3://bucket/path/, gcs://bucket/path/ or \
            azure://account.blob.core.windows.net/container/path/, with no query";
        let name = TableName::parse(self.stage.trim_start_matches('@'), database, schema)?;
        let (scheme, rest) =
            self.url.split_once("://").filter(|_| !self.url.contains('?')).ok_or(FORMS)?;
        let (first, path) = first_segment(rest);
        let mut options = Options(self.storage_options);
        let (store, bucket, path) = match scheme {
            "s3" | "s3a" | "s3gov" | "s3china" | "s3compat" => (options.s3()?, first, path),
            "gcs" | "gs" => (options.gcs()?, first, path),
            "azure" | "az" | "abfs" | "abfss" => {
                let (host, (container, path)) = match first.split_once('@') {
                    Some((container, host)) => (Some(host), (container, path)),
                    None if first.contains('.') => (Some(first), first_segment(path)),
                    None => (None, (first, path)),
                };
                (options.azure(host)?, container, path)
            }
            _ => return Err(FORMS.to_owned()),
        };
        let endpoint = options.take(&["endpoint", "endpoint_url", "base_url"]);
        let endpoint = endpoint.map(|url| Origin::split(url.expose())).transpose();
        let (endpoint, endpoint_path) = endpoint
            .map_err(|fault| format!("the endpoint in `storage_options`: {fault}"))?
            .unzip();
        // Plain HTTP is allowed by address, not by setting.
        options.take(&["allow_http"]);
        if let Some(key) = options.0.keys().next() {
            return Err(format!(
                "`storage_options` has no use for {:?} with this `url`",
                shorten(key)
            ));
        }
        let path = path.trim_end_matches('/');
        let stage = ExternalStage {
            store,
            endpoint,
            endpoint_path: endpoint_path.unwrap_or_default().trim_end_matches('/').to_owned(),
            bucket: host_part("bucket or container", bucket)?,
            prefix: if path.is_empty() { String::new() } else { format!("{path}/") },
            purge: self.purge,
        };
        Ok((StageName::Named(name), stage))
    }
}

fn first_segment(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

/// Checks text that may become part of a host name.
fn host_part(what: &str, text: &str) -> Result<String, String> {
    if !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b)) {
        Ok(text.to_owned())
    } else {
        Err(format!("the {what} must be a name of letters, digits, dots, dashes and underscores"))
    }
}

/// The options that have not been read yet.
struct Options(BTreeMap<String, Secret>);

impl Options {
    /// An option may have its cloud in front, and be in either case.
    fn take(&mut self, names: &[&str]) -> Option<Secret> {
        let is_wanted = |key: &String, _: &mut Secret| {
            let key = key.to_lowercase();
            ["", "aws_", "azure_", "azure_storage_", "google_"]
                .iter()
                .any(|cloud| key.strip_prefix(cloud).is_some_and(|name| names.contains(&name)))
        };
        let found: Vec<_> = self.0.extract_if(.., is_wanted).collect();
        found
            .iter()
            .map(|(_, value)| value.expose().trim())
            .find(|text| !text.is_empty())
            .map(Secret::new)
    }

    fn s3(&mut self) -> Result<Store, String> {
        let (id, secret) = self
            .take(&["access_key_id"])
            .zip(self.take(&["secret_access_key"]))
            .ok_or("`storage_options` needs aws_access_key_id and aws_secret_access_key")?;
        let region = self.take(&["region", "default_region"]);
        Ok(Store::S3 {
            region: host_part("region", region.as_ref().map_or("us-east-1", Secret::expose))?,
            keys: S3Keys { id, secret, token: self.take(&["session_token", "token"]) },
        })
    }

    fn azure(&mut self, host: Option<&str>) -> Result<Store, String> {
        let named = self.take(&["account_name"]);
        let (account, domain) = match (host.and_then(|host| host.split_once('.')), &named) {
            (Some((account, domain)), _) => (account, domain.replacen("dfs.", "blob.", 1)),
            (None, Some(account)) => (account.expose(), "blob.core.windows.net".to_owned()),
            (None, None) => {
                return Err("`storage_options` needs azure_storage_account_name".to_owned());
            }
        };
        let given = [
            self.take(&["sas_key", "sas_token"]).map(AzureCredential::Sas),
            self.take(&["account_key", "access_key", "master_key"])
                .map(AzureCredential::AccountKey),
            self.take(&["token", "bearer_token"]).map(AzureCredential::Bearer),
        ];
        let [credential] = <[_; 1]>::try_from(given.into_iter().flatten().collect::<Vec<_>>())
            .or(Err("`storage_options` needs exactly one of azure_storage_sas_token, \
             azure_storage_account_key and azure_storage_token"))?;
        if matches!(&credential, AzureCredential::AccountKey(key) if STANDARD.decode(key.expose()).is_err())
        {
            return Err("azure_storage_account_key is not base64".to_owned());
        }
        let (account, domain) =
            (host_part("storage account", account)?, host_part("host", &domain)?);
        Ok(Store::Azure { account, domain, credential })
    }

    fn gcs(&mut self) -> Result<Store, String> {
        match (self.take(&["service_account_key"]), self.take(&["bearer_token", "token"])) {
            (Some(key), None) => serde_json::from_str(key.expose())
                .map(|account| Store::Gcs(GcsCredential::ServiceAccount(account)))
                .or(
                    Err("google_service_account_key is not the text of a JSON key file".to_owned()),
                ),
            (None, Some(token)) => Ok(Store::Gcs(GcsCredential::Bearer(token))),
            _ => Err("`storage_options` needs exactly one of google_service_account_key and \
                google_bearer_token"
                .to_owned()),
        }
    }
}
