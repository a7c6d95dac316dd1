//! Notes and loading once, for a framework that builds its own requests and runs its own tools.

use serde_json::{Map, Value};

use super::Transcript;
use crate::delivery::Held;
use crate::error::Result;
use crate::provider::Api;
use crate::tool::{ToolCall, ToolResult};
use crate::toolkit::Toolkit;

/// The messages of one model request, as a toolkit reads them. See [`Toolkit::history`].
#[derive(Clone, Debug)]
pub struct History {
    toolkit: Toolkit,
    notes: Vec<(usize, String)>,
    held: Held,
}

impl Toolkit {
    /// Reads the `messages` that a model is about to get, for a framework's adapter. It keeps no
    /// record of them, and gives the same notes for the same messages in any process, so the
    /// framework needn't store the notes.
    ///
    /// Each message is `{"role", "content"}`, where the content is a string or a list of
    /// `{"text"}`. The roles are `user`, `system`, and any other for the model and for results.
    ///
    /// ```
    /// use serde_json::json;
    /// use skillbelt::{Client, Policy, Toolkit, source::Folder};
    ///
    /// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
    /// let client = Client::builder().source("team", Folder::new("examples/skills")).build()?;
    /// let toolkit = Toolkit::new(client.session("team").await?, &Policy::new().eager(["auto"])).await?;
    ///
    /// let messages = vec![json!({"role": "user", "content": "Can I get a refund?"})];
    /// let history = toolkit.history(messages).await?;
    /// assert!(matches!(history.notes(), [(0, note)] if note.contains("30 days")));
    /// # Ok(()) }
    /// ```
    pub async fn history(&self, messages: Vec<Value>) -> Result<History> {
        let request = Map::from_iter([("messages".to_owned(), messages.into())]).into();
        let transcript = Transcript::new(self, Api::OpenAiChat, &request);
        let mut notes = Vec::new();
        if self.layout().takes_notes {
            notes = transcript.notes(false).await?.0;
            // No response comes back here to confirm them.
            self.conversation().has_notes |= !notes.is_empty();
        }
        let mut held = transcript.surely_held();
        held.extend(notes.iter().flat_map(|(_, note)| self.reader().blocks(note)));
        Ok(History { toolkit: self.clone(), notes, held })
    }
}

impl History {
    /// What to append to the user's messages, each with that message's position.
    pub fn notes(&self) -> &[(usize, String)] {
        &self.notes
    }

    /// As [`Toolkit::call`], for a call in the model's answer to these messages. A skill that they
    /// or their notes hold whole isn't sent again.
    pub async fn call(&self, call: &ToolCall) -> ToolResult {
        self.toolkit.answer(call, &self.held).await
    }
}
