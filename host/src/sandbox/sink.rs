//! A component together with a config that it has accepted.

use std::sync::Arc;

use serde_json::Value;

use super::client::Client;
use super::instance::{Instance, Template};
use super::policy::Gate;
use super::{Finding, Policy, Sandbox, Traits, tokens};
use crate::config::Config;
use crate::page::{Error, Result};

/// A destination that can be loaded. It holds no instance, and clones share one connection pool.
#[derive(Clone)]
pub struct Sink(Arc<Shared>);

struct Shared {
    template: Template,
    /// The `sink:` settings as JSON, less those in `expressions`.
    settings: String,
    expressions: Vec<(String, String)>,
    traits: Traits,
    dry_run: bool,
}

impl Sink {
    /// Has the component check the config, without any request.
    pub async fn new(sandbox: &Sandbox, config: &Config, policy: &Policy) -> Result<Self> {
        Self::validated(sandbox, config, policy, false).await
    }

    /// A sink whose pipelines stage and commit nothing. Its config may lack a connection.
    pub async fn dry_run(sandbox: &Sandbox, config: &Config, policy: &Policy) -> Result<Self> {
        Self::validated(sandbox, config, policy, true).await
    }

    async fn validated(
        sandbox: &Sandbox,
        config: &Config,
        policy: &Policy,
        dry_run: bool,
    ) -> Result<Self> {
        let mut settings = config.sink.clone();
        let mut expressions = Vec::new();
        settings.retain(|key, value| {
            let expression = value.as_str().filter(|text| text.contains("${!"));
            expressions.extend(expression.map(|text| (key.clone(), text.to_owned())));
            expression.is_none()
        });
        let settings = Value::Object(settings).to_string();

        let mut template = Template {
            sandbox: sandbox.clone(),
            limits: policy.limits.clone(),
            client: None,
            tokens: None,
        };
        let (offline, json) = (template.clone(), settings.clone());
        let traits = off_thread(move || {
            Instance::new(&offline)?
                .call(async |sink, store| sink.call_validate(store, &json, dry_run).await)
        });
        let traits = traits.await?;
        if let Some((key, _)) = expressions.iter().find(|(key, _)| !traits.route_keys.contains(key))
        {
            let keys = traits.route_keys.join(", ");
            let message = format!("sink.{key} cannot hold an expression; these can: {keys}");
            return Err(Error::config(message));
        }

        let gate = Gate::new(policy, &traits, &config.sink)?;
        template.client = Some(Arc::new(Client::new(gate, policy.limits.reply_size.size())?));
        template.tokens = tokens::source(config, policy, &traits)?;
        Ok(Self(Arc::new(Shared { template, settings, expressions, traits, dry_run })))
    }

    /// The component's name, version and config schema, as JSON.
    pub async fn describe(sandbox: &Sandbox) -> Result<String> {
        let limits = Policy::default().limits;
        let template = Template { sandbox: sandbox.clone(), limits, client: None, tokens: None };
        off_thread(move || {
            Instance::new(&template)?.enter(async |sink, store| sink.call_describe(store).await)
        })
        .await
    }

    /// What the config means for a host.
    pub fn traits(&self) -> &Traits {
        &self.0.traits
    }

    pub fn is_dry_run(&self) -> bool {
        self.0.dry_run
    }

    /// The settings that hold `${! … }`, whose values each page must bring in its route.
    pub fn expressions(&self) -> &[(String, String)] {
        &self.0.expressions
    }

    /// Tries the config step by step. It loads nothing and fences nobody.
    pub async fn check(&self) -> Result<Vec<Finding>> {
        let this = self.clone();
        off_thread(move || {
            let mut instance = this.instance()?;
            let mut findings =
                instance.call(async |sink, store| sink.call_check(store, this.settings()).await)?;
            let failed = findings.last_mut().filter(|finding| !finding.ok);
            if let Some((finding, cause)) = failed.zip(instance.last_failure()) {
                finding.advice = format!("{} [{cause}]", finding.advice);
            }
            Ok(findings)
        })
        .await
    }

    /// Reads a scope's last token without fencing its writer.
    pub async fn position(&self, scope: &str) -> Result<Option<String>> {
        let (this, scope) = (self.clone(), scope.to_owned());
        off_thread(move || {
            this.instance()?
                .call(async |sink, store| sink.call_position(store, this.settings(), &scope).await)
        })
        .await
    }

    pub(super) fn instance(&self) -> Result<Instance> {
        Instance::new(&self.0.template)
    }

    pub(super) fn settings(&self) -> &str {
        &self.0.settings
    }
}

/// Runs blocking work where it cannot stall the runtime.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("blocking work does not panic")
}
