"""The only code that runs git or imports pygit2. Nothing here knows what a verdict means."""
