"""Tell two phyla apart by fragments of their 16S genes, on genera that training has not seen."""

from pathlib import Path

from Bio import SeqIO
from sklearn.model_selection import train_test_split

from seqkernel import DerivedKernelClassifier

fragments, phyla = [], []
for file in sorted((Path(__file__).parents[1] / "data/phyla").glob("*.fa")):
    for fragment in SeqIO.parse(file, "fasta"):
        fragments.append(fragment)
        phyla.append(file.stem)
train, test, known, hidden = train_test_split(fragments, phyla, stratify=phyla, random_state=0)

model = DerivedKernelClassifier().fit(train, known)
print(f"cross-validated accuracy: {model.cv_scores_['accuracy']:.2f}")
print(f"accuracy on {len(test)} other fragments: {model.score(test, hidden):.2f}")

for fragment, chances in zip(test[:5], model.predict_proba(test[:5]), strict=True):
    genus = fragment.description.split(maxsplit=1)[1]
    print(f"{genus}: {model.classes_[chances.argmax()]} ({chances.max():.0%})")
