import gzip
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from seqkernel import DerivedKernelClassifier, Notice, load_model
from seqkernel.io import blocks, decoding
from seqkernel.io.labels import read_labels
from seqkernel.io.options import ReadOptions
from seqkernel.io.targets import as_classes, as_numbers

QUICK = "--patches", "4", "--kernel", "exact"
PROTEIN = "MKVLAEFILPQWERTYHDSMKVLAEFILPQWERTYHDSMKVLAEFILPQWERTYHDS"


def dna(count, letters="ACGT", seed=0):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(letters), 60)) for _ in range(count)]


POS, NEG = dna(15, "ACCCGGGT"), dna(15, "AAACGTTT", 1)


def fasta(name, sequences, prefix="s"):
    Path(name).write_text("".join(f">{prefix}{i}\n{s}\n" for i, s in enumerate(sequences)))


def table(name, header, *columns):
    rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    Path(name).write_text("\n".join([header, *rows]))


def cells(text):
    return [line.split("\t") for line in text.splitlines()]


@pytest.fixture
def files(cli):
    fasta("pos.fa", POS, "p")
    fasta("neg.fa", NEG, "n")
    fasta("all.fa", POS + NEG)


@pytest.fixture
def model(cli, files):
    cli("train", "pos.fa", "neg.fa", "-o", "model", *QUICK)
    return "model"


def test_the_commands_give_what_the_classifier_gives(cli, files):
    Path("pos.fa.gz").write_bytes(gzip.compress(Path("pos.fa").read_bytes()))
    trained = cli("train", "pos.fa.gz", "neg.fa", "-o", "model", "--templates", 32)
    assert "30 records of DNA on both strands; 2 classes: neg (15), pos (15)" in trained.stderr
    expected = DerivedKernelClassifier(templates=32).fit(POS + NEG, ["pos"] * 15 + ["neg"] * 15)
    header, *scores = cells(trained.stdout)
    assert header == ["metric", "value"]
    assert {name: float(value) for name, value in scores} == pytest.approx(expected.cv_scores_)
    header, *rows = cells(cli("predict", "model", "all.fa").stdout)
    assert header == ["id", "prediction", "score:neg", "score:pos"]
    assert [row[:2] for row in rows] == [[f"s{i}", "pos" if i < 15 else "neg"] for i in range(30)]
    shares = np.array([row[2:] for row in rows], float)
    assert shares == pytest.approx(expected.predict_proba(POS + NEG), rel=1e-6)


def test_every_source_of_labels_gives_the_same_file(cli, model):
    labels = ["pos"] * 15 + ["neg"] * 15
    table("by_id.csv", "id,label", [f"s{i}" for i in range(30)][::-1], labels[::-1])
    table("one.csv", "Sequence,Kind", POS + NEG, labels)
    table("a.csv", "sequence,label", POS + NEG[:3], labels[:18])
    table("b.csv", "sequence,label", NEG[3:], labels[18:])
    Path("list").write_text("\n".join(labels))
    for arguments in (
        ["all.fa", "--labels", "by_id.csv"],
        ["pos.fa", "neg.fa", "--labels", "list", "--threads", 1],
        ["a.csv", "b.csv"],
        ["one.csv", "--label-column", "kind"],
    ):
        cli("train", *arguments, "-o", "other", *QUICK)
        assert Path("other").read_bytes() == Path(model).read_bytes()


def test_flags_reach_the_estimator(cli, files):
    flags = "--patches 1101,11 --templates 8,16 --kernel matches --alphabet text --one-strand"
    more = "--fold-case", "--balanced", "--seed", 3
    result = cli("train", "pos.fa", "neg.fa", "-o", "model", *flags.split(), *more)
    assert "16 templates on 1101,11" in result.stderr
    expected = DerivedKernelClassifier(
        patches=("1101", 11),
        templates=[8, 16],
        kernel="matches",
        alphabet="text",
        both_strands=False,
        fold_case=True,
        class_weight="balanced",
        random_state=3,
    )
    assert load_model("model").get_params() == expected.get_params()


def test_regression(cli):
    shares = [(s.count("G") + s.count("C")) / 60 for s in POS + NEG]
    table("gc.csv", "sequence,label", POS + NEG, shares)
    assert "add --regression" in cli("train", "gc.csv", "-o", "model", status=1).stderr
    [_, (name, r2)] = cells(cli("train", "gc.csv", "-o", "model", "--regression", *QUICK).stdout)
    assert name == "r2" and float(r2) > 0.8
    cli("predict", "model", "gc.csv", "-o", "out.tsv")
    header, *rows = cells(Path("out.tsv").read_text())
    assert header == ["id", "prediction"]
    assert [float(value) for _, value in rows] == pytest.approx(shares, abs=0.1)
    table("gc.csv", "sequence,label", [*POS, *NEG, "Total"], [*shares, sum(shares)])
    refused = cli("train", "gc.csv", "-o", "model", "--regression", status=1)
    assert "record 31 of gc.csv is the total" in refused.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("pos.fa", 1, "pos.fa has no labels: add --labels"),
        ("pos.fa neg.fa --regression", 1, "has no labels"),
        ("pos.fa b/pos.fa", 1, "pos.fa and b/pos.fa would both be the class 'pos'"),
        ("pos.fa b/protein.fa", 1, "of pos.fa is DNA but record s0 of b/protein.fa is protein"),
        ("pos.fa same.csv", 1, "same.csv has a label column but pos.fa has none"),
        ("same.csv", 1, "every label in same.csv is 'x'"),
        ("gap.csv", 1, "gap.csv has no label for 1 record (2)"),
        ("pos.fa --labels absent", 1, "absent: no such file"),
        ("pos.fa neg.fa -o neg.fa", 1, "also an input"),
        ("pos.fa neg.fa -o -", 2, "standard output is for the scores"),
        ("pos.fa neg.fa --regression --balanced", 2, "drop one"),
        ("pos.fa neg.fa --patches 8,x", 2, "not 'x'"),
        ("pos.fa neg.fa --patches 48,8", 2, "must fit inside the next"),
        ("pos.fa neg.fa --templates 8,8", 2, "one for each of --patches"),
    ],
)
def test_train_refuses(cli, files, arguments, status, message):
    Path("b").mkdir()
    fasta("b/pos.fa", NEG)
    fasta("b/protein.fa", [PROTEIN])
    table("same.csv", "sequence,label", POS[:3], "xxx")
    table("gap.csv", "sequence,label", POS[:3], ["x", "", "y"])
    result = cli("train", "-o", "model", *arguments.split(), status=status)
    assert message in result.stderr.splitlines()[-1]
    assert status == 2 or len(result.stderr.splitlines()) == 1
    assert not Path("model").exists()


def test_predict_refuses_before_any_row(cli, model):
    fasta("protein.fa", [PROTEIN])
    for arguments, message in (
        ([model, "pos.fa", "protein.fa"], "record s0 of protein.fa is protein"),
        (["pos.fa", model], "pos.fa is not a seqkernel model"),
        ([model, "pos.fa", "-o", model], "also an input"),
    ):
        result = cli("predict", *arguments, status=1)
        assert result.stdout == "" and message in result.stderr


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK", 5000)
    monkeypatch.setattr(decoding, "CHUNK", 5000)


def test_predict_gives_one_notice_of_each_kind(cli, model, small_blocks):
    Path("many.fa").write_text(f">a\n{POS[0]}N\n>b\n\n" * 2000)
    result = cli("predict", model, "many.fa")
    rows = cells(result.stdout)[1:]
    assert [row[0] for row in rows[:2] + rows[-2:]] == ["a", "b", "a_2000", "b_2000"]
    assert len({row[0] for row in rows}) == 4000 and len({row[2] for row in rows}) == 2
    blank, repeated, unknown = result.stderr.splitlines()
    assert "2,000 records (b, b_2, b_3 and 1,997 more) matched nothing" in blank
    assert "3,998 records" in repeated and "repeated id" in repeated
    assert "2,000 records (a, a_2" in unknown and "unknown symbols" in unknown


def test_the_memory_of_predict_does_not_grow(cli, model, small_blocks):
    peaks = []
    for count in (10, 3000, 30_000):  # The first run loads what is needed.
        fasta("many.fa", POS[:1] * count)
        tracemalloc.start()
        cli("predict", model, "many.fa", "-o", "out.tsv", "--threads", 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 500_000  # The ids alone would take four times that.


def labels_in(text, ids="abcd", **options):
    Path("labels").write_bytes(text.encode())
    return read_labels(Path("labels"), list(ids), ReadOptions(**options))


@pytest.mark.parametrize(
    "text",
    [
        "id,label\na,no\nb,very much\nc,no\nd,very much\n",
        '\ufeffMy labels, by id\r\n\r\n" Label ";note;ID;\r\nvery much;;d;\r\n;;;\r\nno;x;a;\r\n'
        "no;;c;\r\nvery much;;b;",
        "d\tvery much\nc\tno\nb\tvery much\na\tno",
        "label\n\nd\tvery much\nc\tno\nb\tvery much\na\tno",
        "no,a\nvery much,b\nno,c\nvery much,d",
        "# by id\nname,kind\na, no\nb, very much\nc, no\nd, very much",
        ",name,label\n0,a,no\n1,b,very much\n,name,label\n2,c,no\n3,d,very much",
        ">a the first\tno\n>b\tvery much\n>c\tno\n>d\tvery much",
        'a no\nb   "very much"\nc no\nd "very much"',
        "a,no\na,no\nb,very much\nc,no\nd,very much",
        "no\nvery much\n\nno\nvery much",
        "label\nno\nvery much\nno\nvery much",
        'Class\n"no"\n"very much"\n"no"\n"very much"',
        "# in order\nno\nvery much\nno\nvery much",
    ],
)
def test_label_files_as_people_save_them(cli, text):
    assert labels_in(text) == ["no", "very much"] * 2


def test_labels_and_ids_that_are_both_numbers(cli):
    assert labels_in("4,1\n3,1\n2,0\n1,0", "1234") == list("0011")
    assert labels_in("2\n1\n4\n3", "1234") == list("2143")
    assert labels_in("1,5\n2,25\n1,75\n3", "1234") == ["1,5", "2,25", "1,75", "3"]
    with pytest.raises(ValueError, match=r"no label for 1 id \(4\), and has labels for others"):
        labels_in("1,1\n0,1\n2,0\n3,0", "1234")


def test_repeated_and_spare_ids_in_a_label_file(cli):
    with pytest.warns(Notice, match=r"1 id that no input has \(z\)"):
        assert labels_in("a,x\nb,y\nz,x\na,y", "aabb") == list("xyyy")
    assert labels_in("name,genus,kind\nb,y,1\na,x,2", "ab", label_column="genus") == list("xy")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n,\n", "is empty"),
        ("x\ny\nx", "3 labels for 4 records"),
        ("x\ny\nx\ny\nx", "5 labels for 4 records"),
        ("a,x\nb,y\nc,x", r"no label for 1 id \(d\)"),
        ("e,x\nf,y\ng,x\nh,y", r"4 ids \(a, b, c and 1 more\), and has labels for others \(e,"),
        ("name,label\ne,x\nf,y\ng,x\nh,y", "no label for 4 ids"),
        ("a,x\nb,y\nc,x\nd,y\na,y", "gives a the labels x, y"),
        ("a,x,1\nb,y,1\nc,x,1\nd,y,1", "--label-column"),
        ("id,label\na,1\nb,2,5\nc,3\nd,4", "line 3: 3 cells under a header of 2"),
    ],
)
def test_label_files_that_are_refused(cli, text, message):
    with pytest.raises(ValueError, match=message):
        labels_in(text)


def test_numbers_are_never_misread_silently():
    assert as_numbers(["−1.5", "2E3", ".5"], "abc", "f").tolist() == [-1.5, 2000, 0.5]
    with pytest.warns(Notice, match="1,250 is read as 1.25"):
        assert as_numbers(["1,250", "0,5", "3"], "abc", "f").tolist() == [1.25, 0.5, 3]
    for labels, message in (
        (["1,250", "12,000", "3"], "decimals or thousands"),
        (["1,5", "2.5", "3"], "decimals or thousands"),
        (["1", "NA", "3"], r"no label for 1 record \(b\)"),
        (["1", "1_0", "3"], "'1_0' of record b is not a number"),
        (["1", "1e999", "3"], "not a number"),
        (["2", "2.0", "2"], "values that differ"),
    ):
        with pytest.raises(ValueError, match=message):
            as_numbers(labels, "abc", "f")


def test_classes_are_told_from_measurements():
    def classes(labels):
        return set(as_classes(list(map(str, labels)), list(map(str, range(len(labels)))), "f"))

    assert len(classes(list(range(50)) * 10)) == 50
    assert classes(["1.1", "2.19", "2.8"] * 10) == {"1.1", "2.19", "2.8"}
    assert classes(["HA", "NA"]) == {"HA", "NA"}
    assert classes(["é b", "e\u0301\xa0b", "c"]) == {"é b", "c"}
    with pytest.warns(Notice, match="differ only in spelling.*Spam, spam"):
        classes(["Spam", "ham", "spam"])
    for labels in (["0,5", "1,25", "3"], range(30), [f"{i} kg" for i in range(30)]):
        with pytest.raises(ValueError, match="--regression"):
            classes(labels)


def test_a_failed_formula_among_numbers_is_a_missing_label(cli, tmp_path):
    (tmp_path / "t.csv").write_text("text,label\nred,0\nblue,1\ngreen,#DIV/0!\n")
    assert "no label for 1 record (3)" in cli("train", "t.csv", "-o", "m", status=1).stderr
