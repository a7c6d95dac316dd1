//! One shared connection, made when it is first needed and made again after it breaks or stalls.

use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use crate::error::{ErrorCode, Result};
use crate::sync::lock;

pub(crate) struct Link<C>(Mutex<Arc<OnceCell<Arc<C>>>>);

impl<C> Default for Link<C> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<C> Link<C> {
    /// Sends a request that is safe to repeat. If an old connection turns out to be broken, as it is
    /// after the server restarted, the request is sent once more on a new one.
    pub(crate) async fn send<T, Connect, Request>(
        &self,
        connect: impl Fn() -> Connect,
        request: impl Fn(Arc<C>) -> Request,
    ) -> Result<T>
    where
        Connect: Future<Output = Result<C>>,
        Request: Future<Output = Result<T>>,
    {
        let mut may_repeat = true;
        loop {
            let cell = lock(&self.0).clone();
            may_repeat &= cell.initialized();
            let connection =
                cell.get_or_try_init(|| async { connect().await.map(Arc::new) }).await?;
            let mut suspect = Suspect { link: self, cell: Some(&cell) };
            match request(connection.clone()).await {
                Err(error) if error.code() == ErrorCode::OriginUnavailable => {
                    if !std::mem::take(&mut may_repeat) {
                        return Err(error);
                    }
                }
                outcome => {
                    suspect.cell = None;
                    return outcome;
                }
            }
        }
    }
}

/// Retires a connection that didn't answer. That includes a request which was given up on, because
/// a peer that has vanished sends no error.
struct Suspect<'a, C> {
    link: &'a Link<C>,
    cell: Option<&'a Arc<OnceCell<Arc<C>>>>,
}

impl<C> Drop for Suspect<'_, C> {
    fn drop(&mut self) {
        let Some(cell) = self.cell else { return };
        let mut current = lock(&self.link.0);
        if Arc::ptr_eq(&current, cell) {
            *current = Arc::default();
        }
    }
}
