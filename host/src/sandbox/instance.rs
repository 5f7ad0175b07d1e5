//! One running copy of the component, under its caps.
//!
//! Calls block their thread, as they compute for milliseconds at a time and would stall the
//! runtime's I/O. Make them from `spawn_blocking`.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use wasmtime::Store;
use wasmtime::component::{ResourceAny, ResourceTable};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::caps::{Activity, Room, run};
use super::client::Client;
use super::engine::Sandbox;
use super::http::{Call, Hooks};
use super::tokens::Tokens;
use super::wit;
use crate::config::Limits;
use crate::page::{Error, ErrorKind, Place, Result};

/// Each handle costs the host memory. A request needs about ten.
const BASE_HANDLES: usize = 64;
const HANDLES_PER_REQUEST: usize = 16;

/// A new token that is refused as well is not worth chasing for ever.
const MAX_TOKEN_RENEWALS: usize = 3;

pub(super) struct State {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    table: ResourceTable,
    hooks: Hooks,
    room: Room,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.hooks }
    }
}

/// What all instances of one sink share.
#[derive(Clone)]
pub(super) struct Template {
    pub sandbox: Sandbox,
    pub limits: Limits,
    pub client: Option<Arc<Client>>,
    pub tokens: Option<Arc<Tokens>>,
}

pub(super) struct Instance {
    store: Store<State>,
    exports: super::bindings::Sink,
    template: Template,
    stderr: MemoryOutputPipe,
    token: Option<String>,
    /// False after a trap, when the instance cannot be entered again.
    pub alive: bool,
    /// Makes a call give up. One that starts after it is cancelled does so at its first request.
    pub interrupt: CancellationToken,
    /// Is told how long each call computes, and waits for the network or the clock.
    pub activity: watch::Sender<Activity>,
}

pub(super) type Answer<T> = wasmtime::Result<Result<T, wit::Error>>;

impl Instance {
    pub fn new(template: &Template) -> Result<Self> {
        let limits = &template.limits;
        let stderr = MemoryOutputPipe::new(64 << 10);
        let mut wasi = WasiCtx::builder();
        wasi.stderr(stderr.clone()).allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut table = ResourceTable::new();
        let handles = limits.open_requests.get().saturating_mul(HANDLES_PER_REQUEST);
        table.set_max_capacity(handles.saturating_add(BASE_HANDLES));
        let state = State {
            wasi: wasi.build(),
            http: WasiHttpCtx::new(),
            table,
            hooks: Hooks::new(template.client.clone(), limits, template.sandbox.embedded),
            room: Room::new(limits),
        };

        let component = &template.sandbox.component;
        let mut store = Store::new(component.engine(), state);
        store.limiter(|state| &mut state.room);
        store.set_hostcall_fuel(limits.memory.size());
        store.set_epoch_deadline(1);
        // Yielding gives `run` its turn to check the time.
        store.epoch_deadline_async_yield_and_update(1);

        let activity = watch::Sender::default();
        let exports = run(template, &activity, component.instantiate_async(&mut store))
            .map_err(|trap| stopped(&trap, &stderr))?;
        Ok(Self {
            store,
            exports,
            template: template.clone(),
            stderr,
            token: None,
            alive: true,
            interrupt: CancellationToken::new(),
            activity,
        })
    }

    /// Makes a call, and repeats it when the sink asks for a newer token and there is one.
    pub fn call<T>(
        &mut self,
        call: impl AsyncFn(&wit::Guest, &mut Store<State>) -> Answer<T>,
    ) -> Result<T> {
        self.renew_token(false)?;
        let mut renewals = 0..MAX_TOKEN_RENEWALS;
        loop {
            let error = match self.enter(&call)? {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            let expired = matches!(error, wit::Error::TokenExpired(_));
            if !(expired && renewals.next().is_some() && self.renew_token(true)?) {
                return Err(self.explain(error.into()));
            }
        }
    }

    /// Says whether the instance was given a token that it did not have.
    fn renew_token(&mut self, refused: bool) -> Result<bool> {
        let Some(tokens) = &self.template.tokens else { return Ok(false) };
        let refused = self.token.as_deref().filter(|_| refused);
        let token = Handle::current().block_on(tokens.token(refused))?;
        if self.token.as_ref() == Some(&token) {
            return Ok(false);
        }
        self.enter(async |sink, store| sink.call_set_token(store, &token).await)?;
        self.token = Some(token);
        Ok(true)
    }

    /// Drops a resource, even after an interrupt, so that it can end its session.
    pub fn close(mut self, handle: ResourceAny) {
        self.interrupt = CancellationToken::new();
        if let Err(error) = self.enter(async |_, store| handle.resource_drop_async(store).await) {
            tracing::debug!("a session is left to expire: {error}");
        }
    }

    pub fn enter<T>(
        &mut self,
        call: impl AsyncFnOnce(&wit::Guest, &mut Store<State>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        if !self.alive {
            return Err(Error::failed("the component was stopped earlier"));
        }
        self.store.data_mut().hooks.call = Arc::new(Call::new(self.interrupt.clone()));
        self.store.set_epoch_deadline(1);
        let answer = call(self.exports.snowsink_sink_loader(), &mut self.store);
        let answer = run(&self.template, &self.activity, answer);
        self.alive = answer.is_ok();
        answer.map_err(|trap| stopped(&trap, &self.stderr))
    }

    /// Adds what only the host knows about a failure.
    fn explain(&self, mut error: Error) -> Error {
        let settled = !matches!(error.kind, ErrorKind::Unknown | ErrorKind::Fenced);
        if settled && self.interrupt.is_cancelled() {
            return Error::interrupted();
        }
        if let Some(cause) = self.last_failure().filter(|_| error.kind != ErrorKind::BadData) {
            error.message = format!("{} [{cause}]", error.message);
        }
        error
    }

    /// Why the last request of the last call failed, if it did.
    pub fn last_failure(&self) -> Option<String> {
        self.store.data().hooks.call.last_failure.lock().expect("no panic holds it").clone()
    }
}

fn stopped(trap: &wasmtime::Error, stderr: &MemoryOutputPipe) -> Error {
    // A panic's place is safe to show. Its message, on the next line, could quote a secret.
    let stderr = stderr.contents();
    let stderr = String::from_utf8_lossy(&stderr);
    let place = stderr.split_once("panicked at ").and_then(|(_, rest)| rest.lines().next());
    let place = place.map(|place| format!(" (panic at {:.200})", place.trim_end_matches(':')));
    let (cause, place) = (trap.root_cause(), place.unwrap_or_default());
    Error::failed(format!("the component was stopped: {cause}{place}"))
}

impl From<wit::Error> for Error {
    fn from(error: wit::Error) -> Self {
        let (kind, fault) = match error {
            wit::Error::Config(fault) => (ErrorKind::Config, fault),
            wit::Error::Auth(fault) | wit::Error::TokenExpired(fault) => (ErrorKind::Auth, fault),
            wit::Error::BadRecord(fault) => (ErrorKind::BadData, fault),
            wit::Error::Failed(fault) => (ErrorKind::Failed, fault),
            wit::Error::Retryable(fault) => (ErrorKind::Unavailable, fault),
            wit::Error::UnknownOutcome(fault) => (ErrorKind::Unknown, fault),
            wit::Error::Fenced(fault) => (ErrorKind::Fenced, fault),
        };
        Self {
            kind,
            message: fault.message,
            code: fault.code,
            query_id: fault.request,
            at: fault.at.map(|at| Place { source: at.source, line: at.line }),
        }
    }
}
