"""The reference implementation, for the tests' vectors and the benchmark's times.

reference.py vectors MODEL TEXT   Print the vector of each line, as `embed` does.
reference.py time RESULTS...      Run the benchmark's batches in PyTorch, and compare.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from transformers import BertModel

PRECISIONS = {"f32": (torch.float32, 1e-5), "f16": (torch.float16, 2e-3)}


def print_vectors(model: str, text: Path) -> None:
    from sentence_transformers import SentenceTransformer

    lines = text.read_text(encoding="utf-8").splitlines()
    for vector in SentenceTransformer(model, device="cpu").encode(lines):
        print(" ".join(f"{value:.7f}" for value in vector))


def milliseconds(run: Callable[[], object], device: str) -> float:
    """The median time, after a run to warm up, as in `benches/speed.rs`."""
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < 0.15:
        start = time.perf_counter()
        run()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


@cache
def load(folder: Path, device: str, dtype: torch.dtype) -> BertModel:
    options = {"attn_implementation": "sdpa", "add_pooling_layer": False}
    return BertModel.from_pretrained(folder, **options).to(device, dtype).eval()


@cache
def measure(
    folder: Path, device: str, dtype: torch.dtype, shape: str
) -> tuple[torch.Tensor, float, float]:
    """The vectors of a batch, its eager time, and its time as a CUDA graph."""
    model = load(folder, device, dtype)
    tokens = json.loads((folder / f"tokens-{shape}.json").read_text())
    tokens = torch.tensor(tokens, device=device)

    def encode() -> torch.Tensor:
        # No sentence is padded, and without a mask SDPA can use its fastest kernel.
        states = model.encoder(model.embeddings(tokens))[0]
        return torch.nn.functional.normalize(states.mean(1, dtype=torch.float32))

    with torch.inference_mode():
        vectors, eager = encode().cpu(), milliseconds(encode, device)
        if device != "cuda":
            return vectors, eager, float("nan")
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            encode()
        return vectors, eager, milliseconds(graph.replay, device)


def compare(results: Path) -> None:
    torch.set_float32_matmul_precision("highest")
    run = json.loads(results.read_text())
    print(f"{run['device']}, beside PyTorch {torch.__version__}, in ms")
    print("                  ours  replayed   PyTorch  its graph  difference")
    for case in run["cases"]:
        dtype, tolerance = PRECISIONS[case["precision"]]
        device = "cuda" if run["is_gpu"] else "cpu"
        vectors, *theirs = measure(results.parent, device, dtype, case["shape"])
        difference = (vectors - torch.tensor(case["vectors"])).abs().max().item()
        times = "".join(f"{it:10.3f}" for it in [*case["milliseconds"], *theirs])
        print(f"{case['precision']} {case['shape']:>8}{times}{difference:13.1e}")
        if not difference <= tolerance:
            sys.exit(f"the vectors differ by more than {tolerance}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["vectors", model, text]:
            print_vectors(model, Path(text))
        case ["time", *files] if files:
            for file in files:
                compare(Path(file))
        case _:
            sys.exit(__doc__)
