"""Name the language of a few words, among eight languages in four scripts."""

import csv
from pathlib import Path

from seqkernel import DerivedKernelClassifier

with (Path(__file__).parents[1] / "data/languages.csv").open(encoding="utf-8", newline="") as file:
    rows = list(csv.DictReader(file))

model = DerivedKernelClassifier().fit([row["text"] for row in rows], [row["label"] for row in rows])
print(f"cross-validated accuracy: {model.cv_scores_['accuracy']:.2f}")

sentences = [
    "The children are playing in the garden",
    "Los niños juegan en el jardín",
    "As crianças estão a brincar no jardim",
    "Дети играют в саду после школы",
    "Діти граються в саду після школи",
    "बच्चे बगीचे में खेल रहे हैं",
]
for sentence, chances in zip(sentences, model.predict_proba(sentences), strict=True):
    print(f"{sentence}: {model.classes_[chances.argmax()]} ({chances.max():.0%})")
