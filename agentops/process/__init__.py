"""The only code that starts programs: `plain` for tools that we trust, `bounded` for users' commands."""
