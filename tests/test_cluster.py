"""A real Dask scheduler with two worker processes, on loopback."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

from seqkernel import derived_kernel, on_cluster
from seqkernel.core.records import Records
from seqkernel.similarity.responses import respond_with, settings_for
from seqkernel.similarity.settings import Options
from seqkernel.similarity.sources import Source

DATA = Path(__file__).parents[1] / "data"
READS = ["".join(random.Random(seed).choices("ACGT", k=80)) for seed in range(600)]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            where = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
            command = [sys.executable, "-m", "dask", *arguments, *where, "--scheduler-file", file]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)

        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        client = stack.enter_context(Client(scheduler_file=file, set_as_default=False, timeout=60))
        client.wait_for_workers(2, timeout=60)
        client.address = json.loads(file.read_text())["address"]
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", "a.fa"],
        ["compare", "a.fa", "b.fa", "--per-file"],
        ["compare", "a.fa", "--top", 3],
        ["embed", "a.fa", "-k", 3],
        ["predict", "model", "a.fa"],
        ["index", "a.fa", "-o", "out"],
    ],
    ids=str,
)
def test_workers_give_the_local_result(client, cli, arguments):
    for name, reads in ("a.fa", READS[:300]), ("b.fa", READS[280:320]):
        Path(name).write_text("".join(f">r{n}\n{read}\n" for n, read in enumerate(reads)))
    if "model" in arguments:
        cli("train", *sorted(DATA.glob("phyla/*")), "-o", "model")

    def result(*more):
        run = cli(*arguments, *more)
        return run.stdout, run.stderr, Path("out").exists() and Path("out").read_bytes()

    local, before = result(), tasks_done(client)
    assert result("--scheduler", client.address) == local
    assert tasks_done(client) > before


def test_a_workers_refusal_reaches_the_user(client, cli):
    Path("a.fa").write_text(">a\nACGTACGT\n")
    Path("b.fq").write_text("@a\nACGT\n+\nII\n")
    run = cli("compare", "--per-file", "a.fa", "b.fq", "--scheduler", client.address, status=1)
    assert "b.fq" in run.stderr
    assert run.stderr.count("\n") == 1


def test_a_client_in_python_gives_the_local_result(client):
    with on_cluster(client):
        spread = derived_kernel(READS)
    assert np.array_equal(spread, derived_kernel(READS))


def test_a_job_survives_a_worker_that_is_killed(client, tmp_path):
    """The last to use the cluster, since it leaves one worker."""
    whole = Source.of(Records.from_python(READS))
    settings = settings_for([whole], Options(), 1, None)
    victims, marker = set(client.run(os.getpid).values()), str(tmp_path / "killed")

    def source(number):
        def read():
            if number == 7 and os.getpid() in victims and not Path(marker).exists():
                Path(marker).touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return [Records.from_python(READS[number::30])]

        return Source(read, str(number))

    sources = [source(number) for number in range(30)]
    local = respond_with(sources, settings)
    with on_cluster(client):
        spread = respond_with(sources, settings)
    assert len(client.nthreads()) == 1
    assert spread.ids == local.ids
    assert np.array_equal(spread.tally.keys, local.tally.keys)


def test_an_unreachable_scheduler_is_a_clear_error(cli, monkeypatch):
    monkeypatch.setattr("seqkernel.core.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        run = cli("compare", DATA / "16s.fa", "--scheduler", address, status=1)
    assert f"no Dask scheduler answered at {address}" in run.stderr
    assert run.stderr.count("\n") == 1
