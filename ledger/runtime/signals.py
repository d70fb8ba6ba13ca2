"""Sent inside the action's transaction, for apps that keep rows of their own about the ledger."""

from django.dispatch import Signal

# erasure: ledger.actions.scrubbing.Erasure. Remove its text from your tables.
erasing = Signal()
# source, target: Scope. Move your rows from one to the other.
merging = Signal()
# episode: Episode; side_branch: str.
episode_recorded = Signal()
# fact: Fact; wording: bool, whether it may be an order; rules: the facts that it may contradict.
doubted = Signal()
