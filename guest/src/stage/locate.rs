//! Where a stage's folder is: from Snowflake's reply to a PUT, or from the config. The choice of
//! hosts follows Snowflake's drivers.

use serde::Deserialize;
use serde_json::Value;

use super::azure::Azure;
use super::cloud::{Cloud, Parcel};
use super::encrypt::{self, Material};
use super::gcs::{self, Gcs};
use super::s3::{self, S3};
use crate::base::{Error, Platform, Result, Secret, literal};
use crate::config::connection::{AzureCredential, ExternalStage, Origin, S3Keys, Store};
use crate::http;
use crate::snowflake::{Client, Statement};

pub struct Target {
    pub cloud: Box<dyn Cloud>,
    /// The folder's key in its bucket: empty, or ending with a slash.
    prefix: String,
    is_internal: bool,
    material: Option<Material>,
}

/// Any member can be null, or empty.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StageInfo {
    location_type: String,
    location: Option<String>,
    region: Option<String>,
    end_point: Option<String>,
    storage_account: Option<String>,
    is_client_side_encrypted: Option<bool>,
    presigned_url: Option<Secret>,
    use_regional_url: Option<bool>,
    use_virtual_url: Option<bool>,
    #[serde(default)]
    creds: Value,
}

impl Target {
    /// `location` is the folder as SQL names it.
    pub fn internal(client: &Client, location: &str, name: &str) -> Result<Self> {
        // The file is never read, and need not exist.
        let file = literal(&format!("file:///{name}"));
        let put = format!(
            "PUT {file} {location} AUTO_COMPRESS = FALSE SOURCE_COMPRESSION = NONE OVERWRITE = TRUE"
        );
        let reply = client.describe_put(&Statement::new(put))?;
        let unexpected = |cause| http::unexpected_reply(&cause).during("PUT");
        let info = StageInfo::deserialize(&reply["stageInfo"]).map_err(unexpected)?;
        let material = &reply["encryptionMaterial"];
        let material = if material.is_array() { &material[0] } else { material };
        let material = Option::<Material>::deserialize(material).map_err(unexpected)?;

        let location = info.location.as_deref().unwrap_or_default();
        let (bucket, prefix) = location.split_once('/').unwrap_or((location, ""));
        let slash = if prefix.is_empty() || prefix.ends_with('/') { "" } else { "/" };
        Ok(Self {
            cloud: info.cloud(bucket)?,
            prefix: format!("{prefix}{slash}"),
            is_internal: true,
            material: material.filter(|_| info.is_client_side_encrypted != Some(false)),
        })
    }

    pub fn external(stage: &ExternalStage, dir: &str, platform: &dyn Platform) -> Result<Self> {
        let bucket = &stage.bucket;
        let origin = |own: &str| stage.endpoint.clone().unwrap_or_else(|| Origin::https(own));
        let root = format!("{}/{bucket}", stage.endpoint_path);
        let cloud: Box<dyn Cloud> = match stage.store.clone() {
            // A bucket with a dot in its name would not match the wildcard in S3's certificate.
            Store::S3 { region, keys } if stage.endpoint.is_some() || bucket.contains('.') => {
                Box::new(S3 { origin: origin(&s3::regional_host(&region)), root, region, keys })
            }
            Store::S3 { region, keys } => {
                let origin = origin(&format!("{bucket}.{}", s3::regional_host(&region)));
                Box::new(S3 { origin, root: String::new(), region, keys })
            }
            Store::Azure { account, domain, credential } => Box::new(Azure {
                origin: origin(&format!("{account}.{domain}")),
                root,
                account,
                credential,
            }),
            Store::Gcs(credential) => Box::new(Gcs::Token {
                bucket_url: format!("{}{root}", origin(gcs::HOST)),
                token: gcs::token(&credential, platform)?,
            }),
        };
        Ok(Self {
            cloud,
            prefix: format!("{}{dir}", stage.prefix),
            is_internal: false,
            material: None,
        })
    }

    pub fn pack<'a>(
        &self,
        platform: &dyn Platform,
        name: &str,
        file: &'a [u8],
    ) -> Result<Parcel<'a>> {
        let (cloud, key) = (self.cloud.as_ref(), format!("{}{name}", self.prefix));
        if !self.is_internal {
            return Ok(Parcel::new(cloud, &key, file.into(), None));
        }
        let (body, metadata) = encrypt::seal(platform, self.material.as_ref(), file)?;
        Ok(Parcel::new(cloud, &key, body, Some(&metadata)))
    }
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

fn lacks(what: &str) -> Error {
    Error::failed(format!("Snowflake's reply to PUT has no {what}"))
}

impl StageInfo {
    fn cloud(&self, bucket: &str) -> Result<Box<dyn Cloud>> {
        match self.location_type.as_str() {
            "S3" => Ok(Box::new(self.s3(bucket)?)),
            "AZURE" => Ok(Box::new(self.azure(bucket)?)),
            "GCS" => Ok(Box::new(self.gcs(bucket)?)),
            other => Err(Error::config(format!("a stage on {other} cannot be reached over HTTPS"))),
        }
    }

    fn credential(&self, name: &str) -> Result<Secret> {
        self.creds[name]
            .as_str()
            .filter(|text| !text.is_empty())
            .map(Secret::new)
            .ok_or_else(|| lacks(name))
    }

    fn endpoint(&self) -> Option<&str> {
        given(&self.end_point).map(|host| host.trim_start_matches("https://").trim_end_matches('/'))
    }

    fn s3(&self, bucket: &str) -> Result<S3> {
        let region = given(&self.region).ok_or_else(|| lacks("region"))?;
        // The global host would go round a private link.
        let endpoint = self.endpoint().filter(|_| !region.starts_with("cn-"));
        let host = endpoint.map_or_else(|| s3::regional_host(region), String::from);
        let keys = S3Keys {
            id: self.credential("AWS_KEY_ID")?,
            secret: self.credential("AWS_SECRET_KEY")?,
            token: self.credential("AWS_TOKEN").ok(),
        };
        let origin = Origin::https(&format!("{bucket}.{host}"));
        Ok(S3 { origin, root: String::new(), region: region.to_owned(), keys })
    }

    fn azure(&self, container: &str) -> Result<Azure> {
        let account = given(&self.storage_account).ok_or_else(|| lacks("storage account"))?;
        let domain = self.endpoint().unwrap_or("core.windows.net").trim_start_matches("blob.");
        Ok(Azure {
            origin: Origin::https(&format!("{account}.blob.{domain}")),
            root: format!("/{container}"),
            account: account.to_owned(),
            credential: AzureCredential::Sas(self.credential("AZURE_SAS_TOKEN")?),
        })
    }

    fn gcs(&self, bucket: &str) -> Result<Gcs> {
        if let Some(url) = self.presigned_url.clone().filter(|url| !url.expose().is_empty()) {
            return Ok(Gcs::Presigned(url));
        }
        let region = given(&self.region).unwrap_or_default().to_lowercase();
        let is_virtual = self.use_virtual_url == Some(true);
        let bucket_url = match self.endpoint() {
            Some(endpoint) if is_virtual => format!("https://{endpoint}"),
            Some(endpoint) => format!("https://{endpoint}/{bucket}"),
            None if is_virtual => format!("https://{bucket}.{}", gcs::HOST),
            None if self.use_regional_url == Some(true) || region == "me-central2" => {
                format!("https://storage.{region}.rep.googleapis.com/{bucket}")
            }
            None => format!("https://{}/{bucket}", gcs::HOST),
        };
        Ok(Gcs::Token { bucket_url, token: self.credential("GCS_ACCESS_TOKEN")? })
    }
}
