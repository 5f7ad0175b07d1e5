//! A login in the words of Snowflake's drivers, and the `sink.auth` that it stands for.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::OWN_PROVIDER;

pub(super) const PASSPHRASE: &str = "private_key_file_pwd";

/// Each key that proves who is asking, with the authenticator that it implies.
const SECRETS: [(&str, &str); 8] = [
    ("private_key_file", "snowflake_jwt"),
    ("private_key_path", "snowflake_jwt"),
    ("private_key_raw", "snowflake_jwt"),
    ("private_key", "snowflake_jwt"),
    ("password", "snowflake"),
    ("token_file_path", "oauth"),
    ("token", "oauth"),
    ("oauth_client_secret", "oauth_client_credentials"),
];

const DETAILS: [&str; 8] = [
    "user",
    "authenticator",
    PASSPHRASE,
    "workload_identity_provider",
    "oauth_client_id",
    "oauth_token_request_url",
    "oauth_scope",
    "oauth_credentials_in_body",
];

#[derive(Clone, Default)]
pub(super) struct Parts(BTreeMap<&'static str, String>);

impl Parts {
    pub fn keys() -> impl Iterator<Item = &'static str> {
        SECRETS.iter().map(|(key, _)| *key).chain(DETAILS)
    }

    pub fn read(value_of: impl Fn(&str) -> Option<String>) -> Self {
        Self(Self::keys().filter_map(|key| Some((key, value_of(key)?))).collect())
    }

    pub fn has_secret(&self) -> bool {
        SECRETS.iter().any(|(key, _)| self.0.contains_key(key))
    }

    pub fn is_begun(&self) -> bool {
        self.first(&["user", "authenticator"]).is_some()
    }

    /// Takes what is missing from sources that have no login of their own, and a passphrase, which
    /// never leaves this machine, from any.
    pub fn completed<'a>(&self, others: impl Iterator<Item = &'a Self>) -> Self {
        let mut whole = self.clone();
        for other in others {
            for (key, value) in &other.0 {
                if !other.has_secret() || *key == PASSPHRASE {
                    whole.0.entry(key).or_insert_with(|| value.clone());
                }
            }
        }
        whole
    }

    fn first(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.0.get(*key)).map(String::as_str)
    }

    fn required(&self, keys: &[&str]) -> Result<&str, String> {
        self.first(keys).ok_or_else(|| {
            let key = keys[0];
            format!("the login has no `{key}`; set it, or SNOWFLAKE_{}", key.to_uppercase())
        })
    }

    fn authenticator(&self) -> Result<String, String> {
        let named = self.first(&["authenticator"]).map(str::to_lowercase);
        let mut given = SECRETS.iter().filter(|(key, _)| self.0.contains_key(key));
        match (named, given.next()) {
            (Some(named), _) => Ok(named),
            (None, None) => Ok("snowflake".to_owned()),
            (None, Some((key, implied))) => match given.find(|(_, other)| other != implied) {
                None => Ok((*implied).to_owned()),
                Some((other, _)) => Err(format!(
                    "two logins at once: `{key}` and `{other}`; keep one, or set `authenticator`"
                )),
            },
        }
    }

    /// `sink.auth`, and the provider that it refers to if it needs one.
    pub fn login(&self, role: Option<&str>) -> Result<(Value, Option<Value>), String> {
        let mut config = json!({"user": self.first(&["user"])});
        let mut provider = None;
        let mut token = |keys: &[&str]| {
            provider = self
                .first(&["token_file_path"])
                .map(|path| json!({"type": "file", "config": {"path": path}}));
            provider.is_none().then(|| self.required(keys)).transpose()
        };
        let kind = match self.authenticator()?.as_str() {
            "snowflake" => {
                config["user"] = self.required(&["user"])?.into();
                config["password"] = self.required(&["password"])?.into();
                "password"
            }
            "snowflake_jwt" => {
                config["user"] = self.required(&["user"])?.into();
                config["private_key_pass"] = self.first(&[PASSPHRASE]).into();
                let files = ["private_key_file", "private_key_path"];
                match (self.first(&files), self.first(&["private_key_raw", "private_key"])) {
                    (None, Some(key)) => config["private_key_pem"] = key.into(),
                    _ => config["private_key_file"] = self.required(&files)?.into(),
                }
                "key_pair"
            }
            "oauth" => {
                config["token"] = token(&["token"])?.into();
                "oauth"
            }
            "programmatic_access_token" => {
                config["token"] = token(&["token", "password"])?.into();
                "pat"
            }
            "workload_identity" => {
                config["token"] = token(&["token"])?.into();
                config["provider"] = self.first(&["workload_identity_provider"]).into();
                "workload_identity"
            }
            "oauth_client_credentials" => {
                provider = Some(self.client_credentials(role)?);
                "oauth"
            }
            other => {
                return Err(format!(
                    "the authenticator {other:.40} is not supported, as a load runs with nobody \
                     there; use a key pair (`snowsink init`) or a programmatic access token"
                ));
            }
        };
        let reference = provider.as_ref().map(|_| OWN_PROVIDER);
        Ok((json!({"type": kind, "config": config, "ref": reference}), provider))
    }

    fn client_credentials(&self, role: Option<&str>) -> Result<Value, String> {
        // The Python connector's default scope.
        let scope = self.first(&["oauth_scope"]).map(str::to_owned);
        let scope = scope.or(role.map(|role| format!("session:role:{role}")));
        Ok(json!({"type": "oauth2", "config": {
            "token_url": self.required(&["oauth_token_request_url"])?,
            "client_id": self.required(&["oauth_client_id"])?,
            "client_secret": self.required(&["oauth_client_secret"])?,
            "scopes": scope.as_slice(),
            "credentials_in_body": self.first(&["oauth_credentials_in_body"]) == Some("true"),
        }}))
    }
}
