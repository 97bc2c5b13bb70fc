"""Test scores of `DerivedKernelClassifier` at its defaults, on DNA, proteins and text."""

import warnings
from statistics import mean

from harness import THREADS, arguments
from labelled import sequences, texts
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from seqkernel import DerivedKernelClassifier, Notice

# Test AUCs on the same splits, which this script quotes and does not measure.
LS_GKM = {"CTCF": 0.9754, "EP300": 0.9894, "SIN3A": 0.9085, "Pbde": 0.8714, "ZZZ3": 0.9594}
FASTSK_ON_SCOP = "0.914 exact, 0.894 approximate"
SCOP = ("1.1", "2.8", "2.19", "2.34", "3.25")


def auc(task):
    model = DerivedKernelClassifier(n_jobs=THREADS).fit(*sequences(task / "train"))
    strings, labels = sequences(task / "test")
    return roc_auc_score(labels, model.decision_function(strings))


def binding(data):
    def report(name, ours, peer):
        print(f"{name}: AUC {ours:.4f}; LS-GKM* {peer:.4f}; {ours - peer:+.4f}", flush=True)

    scores = []
    for name, peer in LS_GKM.items():
        scores.append(auc(data / "binding" / name))
        report(name, scores[-1], peer)
    report("binding, mean", mean(scores), mean(LS_GKM.values()))
    print("* Not from this run: recorded earlier, with LS-GKM at its defaults.")


def scop(data):
    scores = []
    for name in SCOP:
        scores.append(auc(data / "scop" / name))
        print(f"SCOP {name}: AUC {scores[-1]:.3f}", flush=True)
    print(f"SCOP, mean: AUC {mean(scores):.3f}; FastSK* {FASTSK_ON_SCOP}")
    print("* Not from this run: its authors' figures, with settings tuned for each set.")


def tf_idf(sublinear):
    features = TfidfVectorizer(analyzer="char", ngram_range=(1, 5), sublinear_tf=sublinear)
    return make_pipeline(features, LinearSVC(random_state=0))


def text(data):
    for name in "sms", "languages":
        train, test = (texts(data / name / f"{split}.csv") for split in ("train", "test"))
        models = DerivedKernelClassifier(n_jobs=THREADS), tf_idf(False), tf_idf(True)
        ours, plain, sublinear = (100 * model.fit(*train).score(*test) for model in models)
        print(
            f"{name}: accuracy {ours:.2f}%; TF-IDF with LinearSVC {plain:.2f}%, and with "
            f"sublinear_tf {sublinear:.2f}%; against the better, "
            f"{ours - max(plain, sublinear):+.2f} points"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", Notice)
    parts = {part.__name__: part for part in (binding, scop, text)}
    options = arguments(__doc__, parts)
    for name in options.only:
        parts[name](options.data)
