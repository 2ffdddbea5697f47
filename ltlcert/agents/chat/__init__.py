"""An agent that is a language model behind a chat server."""
