from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.web.support import furnish, pages_of

MAX_QUERIES = 32


def counts(web, paths):
    def look(path):
        with CaptureQueriesContext(connection) as queries:
            assert web.get(path).status_code == 200
        return len(queries)

    # Any one look may also fill a cache or refresh the visit's row.
    return {path: min(look(path), look(path)) for path in paths}


def test_more_facts_projects_and_teammates_cost_no_more_queries(account, web):
    things = furnish(account, "first")
    # A search checks each project's index for news, so its count is fixed for a given choice of projects.
    paths = [f"{path}&project={things.scope.pk}" if "q=" in path else path for path in [*pages_of(things), "/pulse"]]
    # Its preview carries the erasure out, which takes queries for each row that it changes.
    paths = [path for path in paths if "/erase" not in path]
    few = counts(web, paths)

    things.invitation.delete()
    furnish(account, "second")
    furnish(account, "third", project="example.com/acme/other")

    many = counts(web, paths)
    # One more fetches the rules that came after the cards, if any card clashes with one.
    assert many.pop("/review") - few.pop("/review") in (0, 1)
    assert many == few
    assert max(few.values()) <= MAX_QUERIES
