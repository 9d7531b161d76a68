"""The exports of known tools, and the means by which tables of posts become events."""
