"""A repository's past for `flaremo learn`: the conversations in agents' own transcripts, and its commits."""
