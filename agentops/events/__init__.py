"""What can be recorded, how it is encoded, and the rule that turns a verdict's facts into its result."""
