"""Recognise handwritten digits from five examples a class, as in §6.2 of the paper."""

import gzip
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier

from seqkernel import DerivedKernelClassifier, NeuralResponse


def read(name, header):
    packed = (Path(__file__).parents[1] / f"data/digits-{name}.idx.gz").read_bytes()
    return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)


images, labels = read("images", 16).reshape(-1, 28, 28), read("labels", 8)

# The paper takes the digits 2 to 9, and cuts its templates from images that it does not classify.
unlabelled, pool, _, digits = train_test_split(
    images[labels >= 2], labels[labels >= 2], train_size=80, random_state=0
)
responses = {
    "two layers": NeuralResponse((12,), 500),
    "three layers": NeuralResponse((12, 20), 500),
    "three layers, Gaussian": NeuralResponse((12, 20), 500, gamma=[None, 100]),
    "extension step": NeuralResponse(
        (7, 13), [256, None], kernel="centred", kmeans=True, gamma=[2, None], stride=[1, 3]
    ),
}
rows = {"L2": pool.reshape(len(pool), -1)}
for name, response in responses.items():
    rows[name] = response.set_params(random_state=0).fit(unlabelled).transform(pool)

print("nearest of five examples a class, over 20 choices of them:")
splits = StratifiedShuffleSplit(20, train_size=5 * 8, random_state=0)
for name in rows:
    # Three-layer responses are so close together that float32 blurs their distances.
    scores = cross_val_score(KNeighborsClassifier(1), rows[name].astype(float), digits, cv=splits)
    print(f"  {name:22} {scores.mean():.2f} +- {scores.std():.2f}")

train, test, known, hidden = train_test_split(
    images, labels, test_size=200, stratify=labels, random_state=0
)
model = DerivedKernelClassifier().fit(train, known)
print(f"DerivedKernelClassifier, 30 examples of all ten digits: {model.score(test, hidden):.2f}")
