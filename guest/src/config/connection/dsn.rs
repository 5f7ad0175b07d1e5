//! The Go driver's connection string: `user[:password]@account/database/schema?params`, or with
//! `host:port` for the account and an `account` parameter.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use super::ConnectionSettings;
use super::login::{AuthDetails, AuthKind, AuthSettings, Provider};
use crate::base::{Ident, Secret, shorten};

/// These tune the Go driver itself, and change nothing about what is loaded where.
const DRIVER_PARAMETERS: [&str; 12] = [
    "application",
    "clienttimeout",
    "disableocspchecks",
    "disabletelemetry",
    "insecuremode",
    "jwtclienttimeout",
    "jwttimeout",
    "logintimeout",
    "maxretrycount",
    "ocspfailopen",
    "requesttimeout",
    "validatedefaultparameters",
];

/// By name in lower case.
type Parameters = BTreeMap<String, String>;

/// Sets what `settings` leaves out.
pub fn fill(settings: &mut ConnectionSettings, dsn: &Secret) -> Result<(), String> {
    const FORM: &str = "expected user[:password]@account/database/schema?params";
    let dsn = dsn.expose().trim();
    let (credentials, rest) =
        dsn.trim_start_matches("snowflake://").rsplit_once('@').ok_or(FORM)?;
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut parameters: Parameters = form_urlencoded::parse(query.as_bytes())
        .map(|(name, value)| (name.to_lowercase(), value.into_owned()))
        .filter(|(name, value)| !value.is_empty() && !DRIVER_PARAMETERS.contains(&name.as_str()))
        .collect();

    let mut segments = path.split('/');
    let address = segments.next().unwrap_or_default();
    for (name, segment) in ["database", "schema"].into_iter().zip(&mut segments) {
        if !segment.is_empty() {
            parameters.entry(name.to_owned()).or_insert(decode(segment)?);
        }
    }
    if segments.any(|segment| !segment.is_empty()) {
        return Err(FORM.to_owned());
    }

    let protocol = parameters.remove("protocol").unwrap_or_else(|| "https".to_owned());
    let (account, region) = (parameters.remove("account"), parameters.remove("region"));
    if settings.account.is_none() {
        settings.region = settings.region.take().or(region);
        settings.account = match account {
            Some(account) if !address.contains(".snowflakecomputing.") => {
                settings.endpoint.get_or_insert(format!("{protocol}://{address}"));
                Some(account)
            }
            _ => Some(address.to_owned()),
        };
    }
    for (name, setting) in [
        ("database", &mut settings.database),
        ("schema", &mut settings.schema),
        ("warehouse", &mut settings.warehouse),
        ("role", &mut settings.role),
    ] {
        if let Some(text) = parameters.remove(name) {
            setting.get_or_insert(Ident::parse(&text)?);
        }
    }
    if let Some(text) = parameters.remove("client_session_keep_alive") {
        let keep =
            text.to_lowercase().parse().or(Err("client_session_keep_alive is true or false"))?;
        settings.client_session_keep_alive.get_or_insert(keep);
    }
    fill_login(settings, credentials, &mut parameters)?;
    match parameters.keys().next() {
        Some(name) => Err(format!("the parameter {:?} is not supported", shorten(name))),
        None => Ok(()),
    }
}

fn fill_login(
    settings: &mut ConnectionSettings,
    credentials: &str,
    parameters: &mut Parameters,
) -> Result<(), String> {
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let provider = parameters.remove("workloadidentityprovider").map(|name| {
        Provider::deserialize(name.into_deserializer())
            .map_err(|e: serde::de::value::Error| e.to_string())
    });
    let mut config = AuthDetails {
        user: Some(decode(user)?),
        password: Some(decode(password)?).filter(|text| !text.is_empty()).map(Secret::new),
        token: parameters.remove("token").map(Secret::new),
        private_key_pem: parameters.remove("privatekey").map(Secret::new),
        private_key_pass: None,
        provider: provider.transpose()?,
    };
    let kind = match parameters.remove("authenticator").map(|name| name.to_lowercase()).as_deref() {
        None if config.private_key_pem.is_some() => AuthKind::KeyPair,
        None | Some("snowflake") => AuthKind::Password,
        Some("snowflake_jwt") => AuthKind::KeyPair,
        Some("oauth") => AuthKind::Oauth,
        Some("workload_identity") => AuthKind::WorkloadIdentity,
        Some("programmatic_access_token") => {
            config.token = config.token.or_else(|| config.password.take());
            AuthKind::Pat
        }
        Some(other) => {
            return Err(format!("the authenticator {:?} is not supported", shorten(other)));
        }
    };
    let has_secret =
        config.password.is_some() || config.token.is_some() || config.private_key_pem.is_some();
    match &mut settings.auth {
        Some(_) if has_secret => {
            return Err(
                "two logins at once: it holds a secret, and `auth` is set; keep one".to_owned()
            );
        }
        Some(auth) => auth.config.user = auth.config.user.take().or(config.user),
        None => settings.auth = Some(AuthSettings { kind, config }),
    }
    Ok(())
}

/// The Go driver reads every part as it does a query's value, where `+` is a space.
fn decode(text: &str) -> Result<String, String> {
    let text = text.replace('+', " ");
    let decoded = percent_decode_str(&text).decode_utf8();
    decoded.map(String::from).or(Err("a percent escape is not UTF-8".to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::{Connection, Login};
    use super::*;

    fn read(settings: Value) -> Result<Connection, String> {
        let settings: ConnectionSettings = serde_json::from_value(settings).unwrap();
        settings.validate(None).map_err(|error| error.message)
    }

    #[test]
    fn a_dsn_fills_what_the_settings_leave_out() {
        let dsn = "me:p%40ss@xy1.us-east-1/db/raw?warehouse=wh&role=r&ocspFailOpen=true";
        let connection = read(json!({"dsn": dsn, "role": "mine"})).unwrap();
        assert_eq!(connection.origin.to_string(), "https://xy1.us-east-1.snowflakecomputing.com");
        assert_eq!((connection.database.as_str(), connection.schema.as_str()), ("DB", "RAW"));
        assert_eq!(connection.context.role.unwrap().as_str(), "MINE");
        assert_eq!(connection.context.warehouse.unwrap().as_str(), "WH");
        assert!(
            matches!(connection.login, Login::Password { password, .. } if password.expose() == "p@ss")
        );
    }

    #[test]
    fn a_host_and_port_become_the_endpoint() {
        let dsn = "me:pw@localhost:8080/db?account=a&protocol=http";
        assert_eq!(read(json!({"dsn": dsn})).unwrap().endpoint().unwrap(), "http://localhost:8080");
    }

    #[test]
    fn faults_leave_the_password_out() {
        for dsn in
            ["me:hunter2", "me:hunter2@a/b/c/d", "me:hunter2@a/b?timezone=UTC", "me:hunter2@"]
        {
            assert!(!read(json!({"dsn": dsn})).unwrap_err().contains("hunter2"), "{dsn}");
        }
    }
}
