"""Tables that describe nodes: numbers, categories, lists of tags and text."""
