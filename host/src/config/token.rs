//! Bearer tokens that change while a load runs.

use futures::future::BoxFuture;

use crate::page::Result;

pub trait TokenSource: Send + Sync {
    /// A token to use now. It is asked for before every call of the component, so it should be
    /// cached. `refused` is a token that the destination turned down; returning it again gives up.
    fn token<'a>(&'a self, refused: Option<&'a str>) -> BoxFuture<'a, Result<String>>;
}
