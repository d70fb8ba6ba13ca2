"""`--path` on writes and reads, and what recall says of waiting proposals."""

from tests.cli.support import repository


def test_a_fact_is_found_by_the_files_that_it_applies_to_or_cites(flaremo, owner, relay):
    repository(flaremo.work)
    web = flaremo.work / "web"
    web.mkdir()
    (web / "app.ts").write_text("export const retries = 3\n")
    flaremo("remember", "The bundler is Vite", "--path", "web/**/*.ts")
    flaremo("remember", "The entry point registers the router", "--path", "app.ts", cwd=web)
    flaremo("remember", "Requests are tried three times", "--evidence", "web/app.ts:1")
    flaremo("remember", "Handlers are async", "--path", "api/")

    def about(path, **options):
        return sorted(hit["content"].split()[1] for hit in flaremo.json("recall", "--path", path, **options)["results"])

    assert (
        about("web/app.ts") == about("./app.ts", cwd=web) == about(str(web / "app.ts")) == ["are", "bundler", "entry"]
    )
    assert about("web/new/page.ts") == ["bundler"]
    assert about("README.md") == []
    online = flaremo("lens", cwd=web).stdout
    assert "Vite" in online
    assert "Vite" not in flaremo("lens").stdout
    relay.go_down()
    assert about("web/new/page.ts") == ["bundler"]
    assert flaremo("lens", cwd=web).stdout == online


def test_a_path_outside_the_repository_is_refused(flaremo):
    repository(flaremo.work)
    assert "outside the work tree" in flaremo("remember", "It is fast", "--path", "../other/**", exits=1).stderr
    assert "not a pattern" in flaremo("remember", "It is fast", "--path", "a/../../b", exits=1).stderr


def test_recall_says_when_a_waiting_proposal_matches(flaremo, owner):
    owner.remembers("Never run the importer against production")
    owner.remembers("Always sign release tags")

    assert "review: 1. Add --include-inferred" in flaremo("recall", "importer production").stdout
    assert flaremo.json("recall", "invoice rounding")["waiting"] == 0
    listed = flaremo("recall", "importer production", "--include-inferred").stdout
    assert "Never run the importer" in listed
    assert "Add --include-inferred" not in listed


def test_the_offline_lens_closes_as_the_server_s_does(flaremo, owner, relay):
    flaremo("checkpoint", "Half of the export is streamed", "--item", "Never buffer the export")
    online = flaremo("lens").stdout
    relay.go_down()
    assert "Half of the export" in online
    assert "review: 1" in online
    assert flaremo("lens").stdout == online
