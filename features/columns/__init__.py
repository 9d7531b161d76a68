"""Features from the user's own columns: event types and values, and node attributes."""
