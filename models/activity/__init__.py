"""How many events each node will send and receive, and how many newcomers there will be."""
