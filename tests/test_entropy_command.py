"""`seqkernel entropy`."""

import json
import random

import pytest

from seqkernel import Notice, entropy


def test_the_command_gives_exact_values(cli, tmp_path):
    report = json.loads(cli("entropy", "--alphabet", "ab", "--length", 8, "--json").stdout)
    found = [report[name] for name in ("input_bits", "response_bits", "orthant_bits")]
    assert found == pytest.approx([8, 7.0625, 4.358673], abs=1e-6)
    assert [layer["input_bits"] for layer in report["layers"]] == list(range(2, 9))

    (tmp_path / "weights.csv").write_text("text,weight\naab,0.2\nbbb,1/2\nbaa,0.3\n")
    for flags, options in (
        (["--letters", "0.7,0.3", "--center", "median"], {"letters": [7, 3], "center": "median"}),
        (["--markov", "0.9,0.1;1,3", "--patches", 2], {"markov": [[9, 1], [1, 3]], "patches": [2]}),
        (["--weights", "weights.csv"], {"weights": {"aab": 2, "bbb": 5, "baa": 3}}),
    ):
        lines = cli("entropy", "--alphabet", "ab", "--length", 3, *flags).stdout.splitlines()
        assert lines[0].split("\t")[3:6] == ["input_bits", "response_bits", "orthant_bits"]
        found = entropy.exact("ab", 3, **options)
        expected = [found.input_bits, found.response_bits, found.orthant_bits]
        assert list(map(float, lines[-1].split("\t")[3:6])) == pytest.approx(expected)


def test_the_command_estimates_from_files(cli, tmp_path):
    reads = ["".join(random.Random(n).choices("ACGT", k=3000)) + "N" * n for n in range(2)]
    (tmp_path / "a.fa").write_text(f">a\n{reads[0].lower()}\n")
    (tmp_path / "b.fa").write_text(f">b\n{reads[1]}\n")
    flags = ["--window", 4, "--patches", "1,3", "--templates", "4,20", "--seed", 3, "--keep", 0.7]
    result = cli("entropy", "a.fa", "b.fa", *flags, "--json", "--plot", "bits.svg")
    with pytest.warns(Notice):
        found = entropy.estimate(reads, 4, patches=(1, 3), templates=[4, 20], random_state=3)
    report = json.loads(result.stdout)
    assert report.pop("fewest")["chosen"] == found.fewest_templates(0.7)[0]
    assert report == json.loads(json.dumps(found.as_dict()))
    assert "both strands" in result.stderr and "left out" in result.stderr
    assert "orthant" in (tmp_path / "bits.svg").read_text()

    cli("entropy", "a.fa", "--window", 3, "--one-strand", "-o", "bits.csv")
    header, cells = (line.split(",") for line in (tmp_path / "bits.csv").read_text().splitlines())
    row = dict(zip(header, cells, strict=True))
    assert 5.9 < float(row["input_low"]) < float(row["input_high"]) == 6


def test_the_command_reads_text(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("to be, or not to be\nTO BE, OR NOT TO BE\n" * 50)
    plain, folded = (
        json.loads(cli("entropy", "notes.txt", "--json", *flags).stdout)["plug_in"]["input_bits"]
        for flags in ([], ["--fold-case"])
    )
    assert plain == pytest.approx(folded + 1)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--alphabet ab", 2, "--length"),
        ("a.fa --letters 1,2", 2, "own measure"),
        ("--alphabet ab --length 4 --templates 5", 2, "for INPUT"),
        ("--alphabet ab --length 4 --patches 1,x", 2, "whole numbers"),
        ("--alphabet ab --length 4 --patches 2,1", 2, "rise"),
        ("--alphabet ab --length 4 --keep 90", 2, "at most 1"),
        ("--alphabet ab --length 40", 1, "shorter length"),
        ("missing.fa", 1, "missing.fa"),
    ],
)
def test_the_command_refuses(cli, flags, status, message):
    assert message in cli("entropy", *flags.split(), status=status).stderr


def test_a_bad_weight_is_named_with_its_file(cli, tmp_path):
    (tmp_path / "w.csv").write_text("text;weight\naab;0,2\n")
    said = cli("entropy", "--alphabet", "ab", "--length", 3, "--weights", "w.csv", status=1).stderr
    assert "w.csv weighs 'aab' '0,2'" in said
