"""A checkpoint's files, in a folder or on Hugging Face, and the tensors in them."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from attention_claims.contract import Array

Json = dict[str, Any]

WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"

BYSTANDERS = ("bias", "masked_bias", "rotary_emb.inv_freq", "output.LayerNorm.")
"""Stored with an attention module: its mask, a copy of the config's RoPE, and the next norm."""


class CheckpointError(ValueError):
    """A checkpoint cannot be used. The message is one line, and names the cause."""


class MissingFile(CheckpointError):
    """The checkpoint is there, or may be, but this file is not."""


class Tensors:
    """The tensors of one module. No others are loaded, and no other shards are downloaded."""

    def __init__(self, model: str) -> None:
        self._model, self._files = model, _files_by_tensor(model)
        self._prefix, self._read = "", set[str]()

    def select(self, *modules: str) -> str:
        """Find the module under one of these names, and return that name.

        A task's head puts a prefix before it, such as "transformer." or "bert.".
        """
        found = {
            (key[: f".{key}".index(f".{module}.")] + f"{module}.", module)
            for key in self._files
            for module in modules
            if f".{module}." in f".{key}"
        }
        if len(found) != 1:
            raise CheckpointError(
                f"{self._model} has {len(found)} modules named {modules[0]}, where one is needed"
            )
        ((self._prefix, module),) = found
        return module

    def __getitem__(self, name: str) -> Array:
        if (key := self._prefix + name) not in self._files:
            raise CheckpointError(f"{self._model} has no tensor named {key}")
        self._read.add(name)
        path = _file(self._model, self._files[key])
        with _opened(path) as weights:
            dtype = weights.get_slice(key).get_dtype()
            if dtype not in ("BF16", "F16", "F32", "F64"):
                raise CheckpointError(
                    f"{key} is stored as {dtype}; supported are BF16, F16, F32 and F64"
                )
            return _bfloat16(path, key) if dtype == "BF16" else np.asarray(weights.get_tensor(key))

    def refuse_unread(self) -> None:
        """A tensor that we did not expect in the module is a step that we would leave out."""
        for key in self._files:
            name = key.removeprefix(self._prefix)
            if name != key and name not in self._read and not name.startswith(BYSTANDERS):
                raise CheckpointError(
                    f"{self._model} has the tensor {key}, which config.json does not account for"
                )


def read_json(model: str, name: str) -> Json:
    path = _file(model, name)
    try:
        entries = json.loads(path.read_bytes())
    except (ValueError, OSError, RecursionError) as error:
        raise CheckpointError(f"{path} is not a readable JSON object: {error}") from None
    if not isinstance(entries, dict):
        raise CheckpointError(f"{path} is not a JSON object, but a {type(entries).__name__}")
    return entries


def _files_by_tensor(model: str) -> dict[str, str]:
    try:
        with _opened(_file(model, WHOLE)) as weights:
            return dict.fromkeys(weights.keys(), WHOLE)
    except MissingFile as no_whole:
        try:
            shards = read_json(model, INDEX).get("weight_map")
        except MissingFile:
            raise no_whole from None
    if not isinstance(shards, dict) or not all(
        isinstance(name, str) and Path(name).name == name for name in shards.values()
    ):
        raise CheckpointError(
            f"the weight_map of {INDEX} must name a file beside it for each tensor"
        )
    return shards


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    safetensors = _extra("safetensors")
    try:
        with safetensors.safe_open(path, framework="numpy") as weights:
            yield weights
    except (safetensors.SafetensorError, OSError) as error:
        raise CheckpointError(f"{path} is truncated or damaged: {error}") from None


def _bfloat16(path: Path, key: str) -> Array:
    """safetensors has checked the file, but cannot hand NumPy this type: a float32's upper half."""
    with path.open("rb") as file:
        entry = json.loads(file.read(int.from_bytes(file.read(8), "little")))[key]
        count, offset = math.prod(entry["shape"]), entry["data_offsets"][0]
        halves = np.fromfile(file, "<u2", count, offset=offset)
    return (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def _file(model: str, name: str) -> Path:
    folder = Path(model).expanduser()
    if folder.exists() or folder.is_absolute() or model.startswith("."):
        if not (folder / name).is_file():
            raise MissingFile(f"{model} is not a folder with a {name} in it")
        return folder / name
    hub, kind = _extra("huggingface_hub"), CheckpointError
    try:
        return Path(hub.hf_hub_download(model, name))
    except hub.errors.LocalEntryNotFoundError:
        kind = MissingFile
        problem = "Hugging Face cannot be reached or does not serve it, and it is not in the cache"
    except hub.errors.EntryNotFoundError:
        kind, problem = MissingFile, f"it has no {name}"
    except (hub.errors.RepositoryNotFoundError, hub.errors.HFValidationError):
        problem = "it is neither a folder nor a model on Hugging Face that you may read"
    except Exception as error:  # the client's network errors have no common base
        problem = f"the download failed: {str(error).partition(chr(10))[0]}"
    raise kind(f"cannot load {model}: {problem}")


def _extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise CheckpointError(
            f'checkpoints need {name}: run `pip install ".[checkpoints]"` in the checkout'
        ) from None
