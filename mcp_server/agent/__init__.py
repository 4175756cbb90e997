"""An agent run: the AI of Settings answers a question with the hub's tools. See docs/playground.md."""
