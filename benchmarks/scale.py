"""What 100,000 facts in one project cost in time, accuracy and memory, there and in a small project beside it."""

from collections.abc import Callable, Iterator
from statistics import mean
from unittest.mock import patch

import numpy as np

from benchmarks import quality, speed, synthetic, vectors
from benchmarks.harness import DATA, Row, Stack, medians, ratio, read_lines, timed
from ledger.search import keywords, ranking
from ledger.search.corpus import Corpus, Item, Pool

PROJECT = "hundred-thousand"
SMALL_PROJECT = "small"
FACTS = 100_000
MEMORY_LIMIT = 1.5e9


class Unquantised(Corpus):
    """The reference for accuracy: vectors as the model gave them, every one of them compared."""

    floats: np.ndarray

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self.floats[rows]


def measure(stack: Stack) -> Iterator[Row]:
    facts, queries = (read_lines(DATA / f"recall_{part}.jsonl") for part in ("facts", "queries"))
    search = quality.searcher(stack, 5)
    lines = [{"content": fact["text"], "key": fact["key"], "level": "observed"} for fact in facts]
    stack.import_facts(line | {"project": project} for project in (SMALL_PROJECT, PROJECT) for line in lines)
    alone = [search(SMALL_PROJECT, query["query"]) for query in queries]
    stack.load(PROJECT, FACTS)
    yield Row("First recall after 100,000 facts arrive", f"{timed(lambda q: search(PROJECT, q))('first'):.1f} s")

    def recall_in(project: str) -> Callable[[str], float]:
        return timed(lambda query: stack.client.recall(project, query))

    def lens_in(project: str) -> Callable[[object], float]:
        return timed(lambda _: stack.client.get("/api/v1/lens", project=project))

    large, medium = medians([recall_in(PROJECT), recall_in(speed.PROJECT)], speed.questions())
    yield ratio("Recall p50, 100,000 facts over 10,000", large, medium, at_most=2)
    lenses = [lens_in(PROJECT), lens_in(speed.PROJECT)]
    yield ratio("Lens p50, 100,000 facts over 10,000", *medians(lenses, range(210)), at_most=2)
    yield _accuracy(stack, facts, queries)
    same = mean(search(SMALL_PROJECT, query["query"]) == before for query, before in zip(queries, alone, strict=True))
    yield Row("A small project's results, unchanged by the large one", f"{same:.0%}", "100%", same == 1)
    for sample in synthetic.samples(20, 140_000):
        stack.client.remember(PROJECT, sample.content)
    # Dreaming writes through the gate, so this makes the worker hold the project's index as well.
    turns = [{"role": "user", "text": "We decided to move the billing exports to Parquet, because CSV lost the types."}]
    stack.client.post("/api/v1/sources", project=PROJECT, kind="conversation", turns=turns)
    stack.settle()
    pss = stack.pss()
    yield Row("Memory of the whole stack (PSS)", f"{pss / 1e9:.2f} GB", "under 1.5 GB", pss < MEMORY_LIMIT)


def _accuracy(stack: Stack, facts: quality.Lines, queries: quality.Lines) -> Row:
    """Recall@5 of the coding set's queries and of 200 about synthetic facts, with all of them in one project."""
    samples = synthetic.samples(FACTS)
    asked = samples[:: FACTS // 200]
    facts_asked = facts + [{"id": sample.content, "text": sample.content} for sample in asked]
    queries = queries + [{"query": one.question, "relevant": [one.content], "kind": "synthetic"} for one in asked]
    ours, exact = (
        quality.overall(quality.recall_by_kind(facts_asked, queries, PROJECT, search))
        for search in (quality.searcher(stack, 5), _exact_search(samples, facts))
    )
    result = f"{ours:.3f} (exact {exact:.3f})"
    return Row("Recall@5 among 100,000 facts", result, "within 0.02 of exact", ours >= exact - 0.02)


def _exact_search(samples: list[synthetic.Sample], facts: quality.Lines) -> quality.Search:
    texts = [(sample.content, sample.key) for sample in samples] + [(fact["text"], fact["key"] or "") for fact in facts]
    planted = vectors.encoder().encode([keywords.passage(*text) for text in texts[len(samples) :]])
    corpus = Unquantised(0, planted.shape[1])
    corpus.floats = np.concatenate([vectors.of_samples(len(samples)), planted], dtype=np.float32)
    ranks = [synthetic.rank_of(number) for number in range(len(samples))] + [1] * len(facts)
    corpus.put(
        [
            Item(row.to_bytes(4), ranks[row], keywords.pack(content, key=key), corpus.floats[row])
            for row, (content, key) in enumerate(texts)
        ]
    )
    pool = Pool(corpus, corpus.standing > 0, corpus.standing)

    def search(project: str, query: str) -> list[str]:
        question = ranking.Question(keywords.parse_query(query), vectors.encoder().encode([query])[0])
        with patch.object(ranking, "SHORTLIST", len(corpus)):
            return [texts[int.from_bytes(match.id)][0] for match in ranking.best([pool], question, 5)]

    return search
