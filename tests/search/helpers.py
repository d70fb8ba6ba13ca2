from ledger.search.recall import recall
from tests.support.ledger import PROJECT


def hits(account, query, project=PROJECT, **options):
    return recall(account.view(project), query, **options)


def found(account, query, project=PROJECT, **options):
    """The texts that recall gives, best first."""
    return [hit.fact.content if hit.fact else hit.episode.summary for hit in hits(account, query, project, **options)]
