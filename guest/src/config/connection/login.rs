use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::Secret;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthSettings {
    /// The kind of login.
    #[serde(rename = "type")]
    pub kind: AuthKind,
    /// What that kind needs.
    #[serde(default)]
    pub config: AuthDetails,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuthKind {
    KeyPair,
    Oauth,
    Pat,
    WorkloadIdentity,
    Password,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthDetails {
    /// The user's login name. A token needs none.
    pub user: Option<String>,
    /// For `key_pair`: an RSA key in PKCS#8 or PKCS#1, as PEM or as base64 of PEM or DER.
    #[serde(alias = "private_key")]
    pub private_key_pem: Option<Secret>,
    /// For `key_pair`: the passphrase of an encrypted key.
    pub private_key_pass: Option<Secret>,
    /// For `oauth`, `pat` and `workload_identity`. A host may supply it later instead.
    pub token: Option<Secret>,
    /// For `workload_identity`: who issued the token. By default, `oidc`.
    pub provider: Option<Provider>,
    /// For `password`.
    pub password: Option<Secret>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    #[serde(alias = "OIDC")]
    Oidc,
    #[serde(alias = "AWS")]
    Aws,
    #[serde(alias = "AZURE")]
    Azure,
    #[serde(alias = "GCP")]
    Gcp,
}

#[derive(Clone, Debug)]
pub enum Login {
    KeyPair { user: String, key: Secret, passphrase: Option<Secret> },
    Token { user: Option<String>, kind: TokenKind, token: Option<Secret> },
    Password { user: String, password: Secret },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Oauth,
    Pat,
    /// With the provider's name, as Snowflake spells it.
    WorkloadIdentity(&'static str),
}

impl AuthSettings {
    pub fn validate(self) -> Result<Login, String> {
        let AuthDetails { user, private_key_pem, private_key_pass, token, provider, password } =
            self.config;
        // A variable that is set but empty gives no login.
        let [key, passphrase, token, password] =
            [private_key_pem, private_key_pass, token, password]
                .map(|secret| secret.filter(|secret| !secret.expose().is_empty()));
        let user = user.map(|user| user.trim().to_owned()).filter(|user| !user.is_empty());

        let wanted = match self.kind {
            AuthKind::KeyPair => "private_key_pem",
            AuthKind::Password => "password",
            _ => "token",
        };
        let secrets = [("private_key_pem", &key), ("token", &token), ("password", &password)];
        if let Some((other, _)) =
            secrets.iter().find(|(key, given)| *key != wanted && given.is_some())
        {
            return Err(format!(
                "two logins at once: its `type` takes `{wanted}`, but `{other}` is set; keep one"
            ));
        }
        if provider.is_some() && self.kind != AuthKind::WorkloadIdentity {
            return Err("`config.provider` is only for the type workload_identity".to_owned());
        }

        let needs = |key: &str| format!("`config.{key}` is missing or empty");
        let kind = match self.kind {
            AuthKind::KeyPair => {
                let (user, key) = (user.ok_or(needs("user"))?, key.ok_or(needs(wanted))?);
                return Ok(Login::KeyPair { user, key, passphrase });
            }
            AuthKind::Password => {
                let (user, password) = (user.ok_or(needs("user"))?, password.ok_or(needs(wanted))?);
                return Ok(Login::Password { user, password });
            }
            AuthKind::Oauth => TokenKind::Oauth,
            AuthKind::Pat => TokenKind::Pat,
            AuthKind::WorkloadIdentity => TokenKind::WorkloadIdentity(match provider {
                None | Some(Provider::Oidc) => "OIDC",
                Some(Provider::Aws) => "AWS",
                Some(Provider::Azure) => "AZURE",
                Some(Provider::Gcp) => "GCP",
            }),
        };
        Ok(Login::Token { user, kind, token })
    }
}

impl Login {
    pub fn user(&self) -> Option<&str> {
        match self {
            Self::KeyPair { user, .. } | Self::Password { user, .. } => Some(user),
            Self::Token { user, .. } => user.as_deref(),
        }
    }
}
