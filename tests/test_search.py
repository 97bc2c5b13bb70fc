"""Indexes, near pairs and clusters."""

import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from literal import reverse_complement

from seqkernel import Notice, SearchIndex, derived_distance, derived_kernel, similarity_graph
from seqkernel.cli import origins
from seqkernel.io.atomic import unchanged, version_of, written
from seqkernel.similarity import shelves

pytestmark = pytest.mark.filterwarnings("ignore::seqkernel.Notice")
TEXTS = st.lists(st.text("AACGTN", max_size=9), min_size=1, max_size=12)


def dna(seed, length=200):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def fasta(name, **records):
    Path(name).write_text("".join(f">{key}\n{text}\n" for key, text in records.items()))
    return name


def table(text):
    return [line.split("\t") for line in text.splitlines()]


def best(matrix, top=None, least=0):
    """Of equal values, the first comes first."""
    ranked = [sorted(enumerate(row), key=lambda hit: -hit[1]) for row in matrix.tolist()]
    return [[hit for hit in row[:top] if hit[1] >= least] for row in ranked]


def found(index, *queries, **options):
    return [[hit[1:] for hit in hits] for hits in index.search(*queries, **options)]


@given(
    TEXTS,
    TEXTS,
    st.integers(1, 14),
    st.sampled_from(["similarity", "containment"]),
    st.sampled_from([0.25, 0.5, 1.0]),
)
def test_hits_are_those_of_the_dense_matrix_ties_included(targets, queries, top, metric, least):
    options = {"alphabet": "dna", "k": 3}
    matrix = derived_distance(queries, targets, metric=metric, **options)
    whole = SearchIndex(targets, **options)
    in_steps = SearchIndex(targets[:1], **options)
    for start in range(1, len(targets), 4):
        in_steps.add(targets[start : start + 4])
    assert in_steps.ids == whole.ids
    for index in whole, in_steps:
        assert found(index, queries, top, metric=metric) == best(matrix, top)
        assert found(index, queries, metric=metric, min_similarity=least) == best(
            matrix, None, least
        )
        assert found(index, queries, top, metric=metric, min_similarity=least) == best(
            matrix, top, least
        )


@pytest.mark.parametrize("kind", ["dna", "text", "images"])
def test_many_shelves_and_pages_give_the_dense_top_from_a_file(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(shelves, "_SHELF_ENTRIES", 1)
    rng = np.random.default_rng(0)
    items = {
        "dna": lambda: [dna(seed % 40, 60) + dna(seed % 70, 60) for seed in range(400)],
        "text": lambda: [" ".join(rng.choice(["é", "cat", "犬", "sat on"], 6)) for _ in range(400)],
        "images": lambda: rng.random((200, 12, 10))[rng.integers(200, size=1300)],
    }[kind]()
    options = {} if kind == "images" else {"k": 7}
    index = SearchIndex(items[:-100], **options)
    index.add(items[-100:])
    index.save(tmp_path / "x")
    expected = best(derived_kernel(items[:300], items, **options), 9)
    assert found(SearchIndex.load(tmp_path / "x"), items[:300], 9) == expected


@pytest.mark.parametrize("metric", ["distance", "similarity", "derived", "ani"])
def test_compare_top_is_the_top_of_its_matrix_without_the_diagonal(cli, metric):
    records = {f"r{n}": dna(n % 7, 50) + dna(n % 11, 50) for n in range(290)} | {"blank": ""}
    file = fasta("x.fa", **records)
    header, *matrix = table(cli("compare", file, "--metric", metric).stdout)
    similarity = derived_kernel(list(records.values())) - 2 * np.eye(len(records))
    expected = [
        [header[row + 1], header[column + 1], matrix[row][column + 1]]
        for row, hits in enumerate(best(similarity, 4))
        for column, _ in hits
    ]
    pairs = table(cli("compare", file, "--metric", metric, "--top", 4).stdout)
    assert pairs == [["query", "target", metric], *expected]


def test_an_index_built_in_two_steps_equals_one_built_at_once(cli):
    one, two = fasta("1.fa", a=dna(0), b=dna(1)), fasta("2.fa", c=dna(0)[50:] + dna(2), a=dna(3))
    cli("index", one, two, "-o", "once", "-k", 9)
    cli("index", one, "-o", "twice", "-k", 9)
    assert "4 targets" in cli("index", two, "-o", "twice", "--add").stderr
    hits = cli("search", "once", one, two).stdout
    assert hits == cli("search", "twice", one, two).stdout
    assert table(hits)[:2] == [["query", "target", "similarity"], ["a", "a", "1"]]
    assert (
        "keeps its settings" in cli("index", two, "-o", "twice", "--add", "-k", 5, status=2).stderr
    )


def test_a_short_query_finds_the_long_record_that_holds_it():
    genomes = [dna(seed, 400_000) for seed in range(3)]
    piece = reverse_complement(genomes[1][5000:6000])
    index = SearchIndex([*genomes, genomes[1][5000:5500] + dna(9, 20_000)])
    [hits] = index.search([piece], 2, metric="containment")
    assert [(hit.number, hit.value == 1) for hit in hits] == [(1, True), (3, False)]
    with pytest.warns(Notice, match=r"fewer than 20 k-mers were kept of 1 record \(0\)"):
        index.search([piece[:100]], 1)


@pytest.mark.parametrize("k", [5, 33])
def test_matches_give_shared_and_distinguishing_templates_with_positions(cli, k):
    target = dna(5, 45)
    query = (
        reverse_complement(target[3:])[:-1] + "ACGT".replace(reverse_complement(target[3]), "")[0]
    )
    cli("index", fasta("t.fa", other=dna(1), t=target), "-o", "x", "-k", k)
    cli("search", "x", fasta("q.fa", q=query), "--top", 1, "--matches", "m.tsv")
    header, *rows = table(Path("m.tsv").read_text())
    assert header == ["query", "target", "template", "in", "query_at", "target_at", "strand"]
    assert {row[3] for row in rows} == {"both", "query", "target"}
    for _, _, template, where, *places, _ in rows:
        either = template, reverse_complement(template)
        for text, at, name in zip((query, target), places, ("query", "target"), strict=True):
            assert (where in (name, "both")) == any(spelling in text for spelling in either)
            assert not at or text[int(at) - 1 :][:k] in either
    assert rows[0][3:] == ["both", "1", str(46 - k), "opposite"]
    fasta("t.fa", other=dna(1), t=target[9:])
    assert "has changed" in cli("search", "x", "q.fa", "--matches", "m.tsv", status=1).stderr


def test_matches_never_describe_another_record(cli):
    SearchIndex([dna(0, 40), dna(1, 40)], k=15).save("x")
    reads = {name: dna(seed, 40) for seed, name in enumerate("abcd", 2)}
    cli("index", fasta("t.fa", **reads), "-o", "x", "--add")
    flags = "--top", 1, "--matches", "m.tsv"
    cli("search", "x", fasta("q.fa", q=reads["a"]), *flags)
    assert [row[3] for row in table(Path("m.tsv").read_text())[1:]] == ["both"] * 26
    fasta("t.fa", **dict(reversed(reads.items())))
    assert "has changed" in cli("search", "x", "q.fa", *flags, status=1).stderr
    assert "Python" in cli("search", "x", fasta("q.fa", q=dna(0, 40)), *flags, status=1).stderr


def test_a_query_that_shares_nothing_is_named(cli):
    cli("index", fasta("t.fa", a=dna(0)), "-o", "x", "-k", 21)
    said = cli("search", "x", fasta("q.fa", near=dna(0), far=dna(1))).stderr
    assert "1 record (far) shared nothing" in said


def test_a_distance_that_rests_on_a_k_mer_or_two_of_a_sample_gets_a_notice():
    f, g = dna(0, 2000), dna(1, 2000)
    pairs = ([f, g + f[:length]] for length in range(21, 99))
    pair = next(pair for pair in pairs if derived_kernel(pair, k=21, sample=4)[0, 1] > 0)
    with pytest.warns(Notice, match="next to no k-mer"):
        derived_distance(pair, metric="ani", k=21, sample=4)


def test_several_files_of_several_records_get_a_word_on_per_file(cli):
    files = fasta("1.fa", a=dna(0), b=dna(1)), fasta("2.fa", c=dna(0))
    assert "--per-file" in cli("compare", *files).stderr
    assert "--per-file" not in cli("compare", *files, "--per-file").stderr


def test_adding_what_is_too_long_for_k_gets_a_notice(cli):
    cli("index", fasta("genes.fa", a=dna(0, 300), b=dna(1, 300)), "-o", "x")
    said = cli("index", fasta("more.fa", c=dna(2, 400), d=dna(3, 9000)), "-o", "x", "--add").stderr
    assert "k = 7 is too small for 1 new target (d)" in said


def test_clusters_are_components_with_a_central_representative(cli):
    a, b, c, d = (dna(seed) for seed in range(4))
    file = fasta("x.fa", left=a + b, alone=dna(9, 400), middle=b + c, right=c + d, blank="")
    flags = "--min-similarity", 0.3, "--clusters", "c.tsv", "--graph", "g.graphml"
    assert len(table(cli("compare", file, *flags).stdout)) == 1 + 4
    assert table(Path("c.tsv").read_text())[1:] == [
        ["left", "1", "middle"],
        ["alone", "2", "alone"],
        ["middle", "1", "middle"],
        ["right", "1", "middle"],
        ["blank", "3", "blank"],
    ]
    graph = nx.read_graphml("g.graphml")
    assert (len(graph), sorted(graph.edges)) == (5, [("left", "middle"), ("middle", "right")])
    kernel = derived_kernel([a + b, dna(9, 400), b + c, c + d])
    assert graph.edges["left", "middle"]["weight"] == kernel[0, 2]


def test_a_threshold_of_ani_keeps_the_pairs_that_reach_it():
    texts = [dna(0, 300)[: 300 - 20 * n] + dna(n + 1, 20 * n) for n in range(8)]
    ani = derived_distance(texts, metric="ani")
    for least in ani[0]:
        assert (
            sum(map(len, SearchIndex(texts).search(texts, min_ani=least))) == (ani >= least).sum()
        )
    edges = similarity_graph(texts, min_ani=96).edges
    assert sorted(edges) == [(str(i), str(j)) for i, j in np.argwhere(np.triu(ani, 1) >= 96)]
    assert 0 < len(edges) < 28


def test_adding_does_not_undo_what_another_run_added_meanwhile(cli, monkeypatch):
    cli("index", fasta("1.fa", a=dna(0)), "-o", "x")

    def overtaken(*arguments):
        monkeypatch.setattr(origins, "origin_of", origin_of)
        SearchIndex([dna(0), dna(2)], ["a", "c"]).save("x")
        return origin_of(*arguments)

    origin_of = origins.origin_of
    monkeypatch.setattr(origins, "origin_of", overtaken)
    said = cli("index", fasta("2.fa", b=dna(1)), "-o", "x", "--add", status=1).stderr
    assert "nothing was added" in said
    assert SearchIndex.load("x").ids == ["a", "c"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such locks")
def test_a_second_writer_waits_for_the_first_and_is_then_refused(tmp_path):
    (path := tmp_path / "x").write_text("old")
    version = version_of(path)

    def second():
        with unchanged(path, version):
            pass

    with ThreadPoolExecutor() as pool, unchanged(path, version):
        waiting = pool.submit(second)
        assert not wait([waiting], 0.2).done
        with written(path) as file:
            file.write(b"new")
    assert "nothing was added" in str(waiting.exception())


def test_a_writer_killed_midway_leaves_the_old_index_whole(cli):
    cli("index", fasta("1.fa", a=dna(0)), "-o", "x")
    before = Path("x").read_bytes()
    dying = """
import os, signal, numpy
from seqkernel.cli.main import main
write = numpy.lib.format.write_array
def write_and_die(*arguments, **more):
    write(*arguments, **more)
    os.kill(os.getpid(), signal.SIGKILL)
numpy.lib.format.write_array = write_and_die
main()
"""
    command = [sys.executable, "-c", dying, "index", fasta("2.fa", b=dna(1)), "-o", "x", "--add"]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert Path("x").read_bytes() == before
    assert table(cli("search", "x", "1.fa").stdout)[1:] == [["a", "a", "1"]]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("index") / "x"
    texts = [dna(seed, 700) for seed in range(6)]
    SearchIndex(texts, k=12).save(path)
    return path.read_bytes(), texts, SearchIndex.load(path).search(texts)


@given(data=st.data())
def test_a_damaged_index_is_refused_or_gives_the_same_hits(stored, tmp_path_factory, data):
    content, texts, expected = stored
    at = int(random.Random(data.draw(st.integers())).random() * len(content))
    rest = data.draw(st.sampled_from([b"", content[at + 1 :], content[at + 1 :]]))
    path = tmp_path_factory.mktemp("damaged") / "x"
    path.write_bytes(content[:at] + bytes([content[at] ^ data.draw(st.integers(1, 255))]) + rest)
    try:
        hits = SearchIndex.load(path).search(texts)
    except ValueError as error:
        assert str(path) in str(error)
    else:
        assert hits == expected


def test_a_page_is_read_only_when_a_query_needs_it(stored, tmp_path):
    content, texts, _ = stored
    (tmp_path / "x").write_bytes(content)
    last_key = SearchIndex.load(tmp_path / "x")._index.shelves[0].keys[-1].tobytes()
    (tmp_path / "y").write_bytes(content.replace(last_key, b"\xff" * 8))
    index = SearchIndex.load(tmp_path / "y")
    assert index.search([texts[2][:12]], 1)[0][0].number == 2
    with pytest.raises(ValueError, match="damaged"):
        index.search(texts)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["search", "x", "p.fa"], 1, "is protein"),
        (["index", "p.fa", "-o", "x", "--add"], 1, "is protein"),
        (["search", "d.fa", "d.fa"], 1, "not a seqkernel index"),
        (["index", "d.fa", "-o", "new", "--add"], 1, "new"),
        (["search", "x", "d.fa", "--min-similarity", 90], 2, "at most 1"),
        (["search", "x", "d.fa", "--min-ani", 0.95], 2, "percent"),
        (["compare", "d.fa", "--clusters", "c"], 2, "--min-similarity"),
        (["compare", "d.fa", "--top", 1, "--tree", "t"], 2, "all pairs"),
        (["compare", "d.fa", "--top", 1, "-o", "m.npy"], 2, ".tsv"),
    ],
)
def test_refusals_name_the_cause(cli, arguments, status, message):
    cli("index", fasta("d.fa", a=dna(0)), "-o", "x")
    fasta("p.fa", p="MKVLAAGIVEFLLLAQWERTYHHPFDS" * 4)
    result = cli(*arguments, status=status)
    assert message in result.stderr
    assert not result.stdout
