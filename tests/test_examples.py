import runpy
from pathlib import Path

import pytest

EXPECTED = {
    "classify_dna.py": "Paracoccus: proteobacteria",
    "classify_text.py": "Los niños juegan en el jardín: Spanish",
    "digits.py": "extension step         0.8",
    "entropies.py": "8 8.000000 7.062500 4.358673",
    "theorem.py": "     8      136  True   9.1580e-47",
    "tree.py": "Escherichia_coli               Salmonella_enterica",
}


@pytest.mark.parametrize(
    "script", sorted((Path(__file__).parents[1] / "examples").glob("*.py")), ids=lambda p: p.name
)
def test_an_example_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert EXPECTED[script.name] in capsys.readouterr().out
