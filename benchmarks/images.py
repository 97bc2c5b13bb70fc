"""The classifier on all of MNIST, and Algorithm 1 beside PyTorch. Needs `torch`."""

import gzip
import tempfile
from pathlib import Path

import numpy as np
from harness import SEQKERNEL, THREADS, arguments, run, timed
from threadpoolctl import threadpool_limits

from seqkernel import NeuralResponse

SIDE, U, V, TEMPLATES = 28, 12, 20, 500


def mnist_file(data, split, kind):
    return next(data.glob(f"mnist/{split}-{kind}*"))


def values(file, header):
    return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header)


def mnist(data):
    with tempfile.TemporaryDirectory() as folder:
        model, threads = Path(folder) / "model", ("--threads", THREADS)
        labels = "--labels", mnist_file(data, "train", "labels")
        fit = run(
            *SEQKERNEL, "train", mnist_file(data, "train", "images"), *labels, "-o", model, *threads
        )
        test = run(*SEQKERNEL, "predict", model, mnist_file(data, "t10k", "images"), *threads)
    truth = values(mnist_file(data, "t10k", "labels"), 8)
    said = np.array([line.split("\t")[1] for line in test.output.splitlines()[1:]], int)
    print(f"MNIST: {np.mean(said != truth):.2%} test error; train {fit}; predict {test}")


def in_pytorch(images, small, large):
    """Convolutions and separable pooling, channels last: the quickest form that we found."""
    import torch
    from torch.nn import functional as F

    torch.set_num_threads(THREADS)
    filters = F.normalize(torch.tensor(small, dtype=torch.float32).flatten(1)).view(-1, 1, U, U)

    def middle(batch):
        batch = batch[:, None].contiguous(memory_format=torch.channels_last)
        norms = F.avg_pool2d(batch * batch, U, 1, divisor_override=1).sqrt().clamp_min(1e-12)
        scores = F.conv2d(batch, filters.contiguous(memory_format=torch.channels_last)).div_(norms)
        pooled = F.max_pool2d(F.max_pool2d(scores, (V - U + 1, 1), 1), (1, V - U + 1), 1)
        return F.normalize(pooled.permute(0, 2, 3, 1).flatten(1, 2), dim=2)

    own = middle(torch.tensor(large, dtype=torch.float32))[:, 0].T.contiguous()

    def transform():
        with torch.inference_mode():
            batches = torch.from_numpy(images).split(16)
            return torch.cat([F.normalize((middle(b) @ own).amax(1)) for b in batches]).numpy()

    return transform


def algorithm(data):
    images = values(mnist_file(data, "train", "images"), 16).reshape(-1, SIDE, SIDE)[:3000]
    images = images.astype(np.float32) / 255
    response = NeuralResponse((U, V), TEMPLATES, n_jobs=THREADS, random_state=0).fit(images)
    ours, rows = timed(lambda: response.transform(images), 5)
    square = np.ones((4096, 4096), np.float32)
    other = square.copy()
    with threadpool_limits(THREADS):
        peak = len(square) ** 3 / timed(lambda: square @ other, 5)[0]
    peer, expected = timed(in_pytorch(images, *map(np.array, response.templates_)), 3)
    np.testing.assert_allclose(rows, expected, atol=1e-5)

    # Eq. (16), with the pixels of a patch as the templates below the first.
    small, large, shifts = (SIDE - U + 1) ** 2, (SIDE - V + 1) ** 2, (V - U + 1) ** 2
    count = (small * U**2 + large * shifts + large * TEMPLATES + large) * TEMPLATES
    rate = count * len(images) / ours
    print(
        f"{len(images):,} digits: seqkernel {ours:.2f} s; PyTorch {peer:.2f} s; "
        f"{peer / ours:.1f} times as fast; {rate / 1e9:.0f} G operations a second by eq. (16), "
        f"{rate / peak:.0%} of the matrix product's {peak / 1e9:.0f} G"
    )


def layers(data):
    """On large images, so that every layer has nearly as many places as the first."""
    images = np.random.default_rng(0).random((12, 128, 128), np.float32)
    times = []
    for count in range(1, 8):
        patches = range(4, 4 + count)
        response = NeuralResponse(patches, 256, gamma=8, n_jobs=THREADS, random_state=0)
        times.append(timed(lambda: response.fit(images).transform(images), 5)[0])  # noqa: B023
    depths = np.arange(2, 2 + len(times))
    print(
        ", ".join(f"{depth} layers {time:.2f} s" for depth, time in zip(depths, times, strict=True))
    )
    print(f"a line fits with R² = {np.corrcoef(depths, times)[0, 1] ** 2:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (mnist, algorithm, layers)}
    options = arguments(__doc__, parts)
    for name in options.only:
        parts[name](options.data)
