"""A tiny random BERT, against the same sums in NumPy."""

import json
import os
import subprocess
import sys

import ctranslate2
import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax

from probekeeper.errors import SettingsError
from probekeeper.meaning import nearest
from probekeeper.meaning.conversion import make_once
from probekeeper.meaning.encoder import MAX_TOKENS, WholeEncoder
from probekeeper.meaning.tools import Tools
from probekeeper.workspace import Workspace

TOKENS = ["[UNK]", "[CLS]", "[SEP]", "river", "bank", "money", "vote"]
SIZE = 32
LAYER = "encoder.layer.0"


@pytest.fixture(autouse=True)
def assets(tmp_path, monkeypatch):
    real = huggingface_hub.cached_assets_path
    monkeypatch.setattr(
        huggingface_hub, "cached_assets_path", lambda *names: real(*names, assets_dir=tmp_path / "assets")
    )
    return tmp_path / "assets"


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def write_model(folder, kind="bert", *, like_labse=False, seed=0):
    shapes = {
        f"embeddings.{name}_embeddings.weight": (rows, SIZE)
        for name, rows in (("word", 7), ("position", 70), ("token_type", 2))
    }
    linear = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    for name in (*linear, "intermediate.dense", "output.dense"):
        shapes |= {f"{LAYER}.{name}.weight": (SIZE, SIZE), f"{LAYER}.{name}.bias": SIZE}
    for name in ("embeddings", f"{LAYER}.attention.output", f"{LAYER}.output"):
        shapes |= {f"{name}.LayerNorm.weight": SIZE, f"{name}.LayerNorm.bias": SIZE}
    random = np.random.RandomState(seed)
    weights = {
        name: random.normal("Norm.weight" in name, 0.2, shape).astype(np.float32) for name, shape in shapes.items()
    }
    config = {"num_hidden_layers": 1, "num_attention_heads": 1, "hidden_act": "gelu", "layer_norm_eps": 1e-12}
    write_json(folder / "config.json", {"model_type": kind, **config})
    save_file(weights, folder / "model.safetensors")
    vocabulary = {token: number for number, token in enumerate(TOKENS)}
    pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"type": "WordPiece", "vocab": vocabulary, **pieces},
    }
    write_json(folder / "tokenizer.json", tokenizer)
    if like_labse:
        write_json(folder / "modules.json", [{"path": step, "type": f"models.{step}"} for step in ("Pooling", "Dense")])
        write_json(folder / "Pooling/config.json", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False})
        write_json(folder / "Dense/config.json", {"bias": True, "activation_function": "torch.nn.Tanh"})
        dense = {f"linear.{part}": weights[f"{LAYER}.output.dense.{part}"] for part in ("weight", "bias")}
        save_file(dense, folder / "Dense/model.safetensors")
    return weights


def expected_vector(weights, ids, first_position, like_labse):
    def linear(x, name):
        return x @ weights[f"{LAYER}.{name}.weight"].T + weights[f"{LAYER}.{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": np.arange(len(ids)) + first_position, "token_type": 0}
    x = norm(sum(weights[f"embeddings.{name}_embeddings.weight"][row] for name, row in rows.items()), "embeddings")
    query, key, value = (linear(x, f"attention.self.{part}") for part in ("query", "key", "value"))
    attended = softmax(query @ key.T / SIZE**0.5, axis=1) @ value
    x = norm(x + linear(attended, "attention.output.dense"), f"{LAYER}.attention.output")
    wide = linear(x, "intermediate.dense")
    x = norm(x + linear(wide * (1 + erf(wide / 2**0.5)) / 2, "output.dense"), f"{LAYER}.output")
    vector = np.tanh(linear(x[0], "output.dense")) if like_labse else x.mean(axis=0)
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(("kind", "first_position", "like_labse"), [("bert", 0, True), ("xlm-roberta", 2, False)])
def test_the_converted_model_computes_what_the_original_does(tmp_path, monkeypatch, kind, first_position, like_labse):
    # 8-bit sums differ from one processor to the next, and most in so small a model.
    real = ctranslate2.Encoder
    monkeypatch.setattr(ctranslate2, "Encoder", lambda path, **_options: real(path, compute_type="float32"))
    weights = write_model(tmp_path, kind, like_labse=like_labse)
    short, empty, long = WholeEncoder(tmp_path, "tiny").embed_texts(["river bank", " ", "vote " * 500])
    for vector, ids in ((short, [1, 3, 4, 2]), (long, [1, *[6] * (MAX_TOKENS - 2), 2])):
        assert vector @ expected_vector(weights, ids, first_position, like_labse) > 0.999
    assert not empty.any()


def test_processes_that_start_together_convert_once(tmp_path, assets):
    write_model(tmp_path)
    script = (
        "import logging, pathlib, sys; from probekeeper.meaning.conversion import converted;"
        "logging.basicConfig(level='INFO'); print(converted(pathlib.Path(sys.argv[1])))"
    )
    options = {
        "env": os.environ | {"HF_ASSETS_CACHE": str(assets)},
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    processes = [subprocess.Popen([sys.executable, "-c", script, tmp_path], text=True, **options) for _ in range(2)]
    said = "".join(process.communicate()[0] for process in processes)
    assert ([process.returncode for process in processes], said.count("Preparing the model")) == ([0, 0], 1)
    assert WholeEncoder(tmp_path, "tiny").embed_texts(["vote"]).any()


def test_an_interrupted_conversion_leaves_nothing_that_is_used(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make_once(tmp_path / "made", interrupted)
    made = make_once(tmp_path / "made", lambda folder: (folder / "whole").touch())
    assert [path.name for path in made.iterdir()] == ["whole"]


def test_other_weights_in_the_same_folder_are_another_model(tmp_path):
    encoders = [write_model(tmp_path, seed=seed) and WholeEncoder(tmp_path, "tiny") for seed in (0, 1)]
    assert encoders[0].name != encoders[1].name
    assert not np.allclose(*(encoder.embed_texts(["vote"]) for encoder in encoders))


@pytest.mark.parametrize(("kind", "cause"), [("mpnet", "of the kind mpnet"), (None, "lacks config.json")])
def test_a_model_that_cannot_be_converted_gives_its_token_vectors_or_a_refusal(home, tmp_path, caplog, kind, cause):
    write_model(folder := tmp_path / "model", kind)
    if kind is None:
        (folder / "config.json").unlink()
    with Workspace.open(home, embedding_model=str(folder)) as ws:
        assert Tools(ws).embedder.name.startswith("tokens:")
    assert cause in caplog.text
    with (
        Workspace.open(home, embedding_model=str(folder), whole_encoder=True) as ws,
        pytest.raises(SettingsError, match=cause),
    ):
        _ = Tools(ws).embedder


def test_a_model_like_labse_translates_words_with_every_layer(home, tmp_path, monkeypatch):
    write_model(folder := tmp_path / "model", like_labse=True)
    monkeypatch.setattr(nearest, "english_words", lambda _count: ["river", "money", "vote"])
    with Workspace.open(home, embedding_model=str(folder)) as ws:
        assert next(Tools(ws).translator.translate(["money "], "fr")) == {"money ": "money"}
        monkeypatch.setattr(nearest, "english_words", None)
        assert next(Tools(ws).translator.translate(["vote "], "fr")) == {"vote ": "vote"}
