"""What agents are given: the lens, timely recall and snapshots, and the record of it."""
