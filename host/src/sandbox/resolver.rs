//! Checks the very addresses that are then dialled, so that a name cannot change in between.

use std::net::SocketAddr;
use std::sync::Arc;
use std::{fmt, io};

use futures::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::policy::Gate;

pub(super) struct Resolver {
    gate: Arc<Gate>,
    lookup: fn(String) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>>,
}

impl Resolver {
    pub fn system(gate: Arc<Gate>) -> Self {
        Self {
            gate,
            lookup: |host| {
                Box::pin(async { Ok(tokio::net::lookup_host((host, 0)).await?.collect()) })
            },
        }
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (gate, lookup) = (self.gate.clone(), self.lookup);
        Box::pin(async move {
            let host = name.as_str();
            let addresses = lookup(host.to_owned()).await?;
            // Requests for other hosts were refused earlier, so any other name is the proxy's.
            if gate.allows(host) {
                for address in &addresses {
                    gate.check_address(host, address.ip()).map_err(Refused)?;
                }
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[derive(Debug)]
pub(super) struct Refused(String);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::policy::tests::gate;

    fn fake_lookup(host: String) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> {
        let addresses: &[&str] = match host.as_str() {
            "public.corp.test" => &["203.0.113.9:0"],
            "mixed.corp.test" => &["203.0.113.9:0", "10.0.0.1:0"],
            "local.corp.test" => &["[::1]:0"],
            _ => &["10.0.0.1:0"],
        };
        Box::pin(async { Ok(addresses.iter().map(|address| address.parse().unwrap()).collect()) })
    }

    #[tokio::test]
    async fn one_forbidden_address_refuses_the_name() {
        let gate = Arc::new(gate(false, &["*.corp.test"], &[]));
        let resolver = Resolver { gate, lookup: fake_lookup };
        for (host, refused) in [
            ("public.corp.test", false),
            ("private.corp.test", true),
            ("mixed.corp.test", true),
            ("local.corp.test", true),
            ("proxy.test", false),
        ] {
            let resolved = resolver.resolve(host.parse().unwrap()).await;
            assert_eq!(resolved.is_err_and(|error| error.is::<Refused>()), refused, "{host}");
        }
    }
}
