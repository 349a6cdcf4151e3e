"""Downloads a BERT model and converts it for CTranslate2. The result is cached per user."""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
lazy from ctranslate2 import specs
lazy from ctranslate2.specs.common_spec import Activation, EmbeddingsMerge, LayerNormSpec, LinearSpec
lazy from filelock import FileLock
lazy from huggingface_hub import hf_hub_download
lazy from safetensors import SafetensorError
lazy from safetensors.numpy import load_file

from knowledge.errors import KnowledgeError

_MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json")


def compute_model_id(model: str) -> str:
    """Return an id for `model` without loading it. For a directory, it includes the weights' size and mtime."""
    weights = Path(model).expanduser() / "model.safetensors"
    if weights.is_file():
        model = f"{weights.resolve()} {weights.stat().st_size} {weights.stat().st_mtime_ns}"
    return hashlib.sha256(model.encode()).hexdigest()[:16]


def get_cache_directory(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "deskhand" / name


def ensure_converted_model(model: str) -> Path:
    """Return the directory of converted weights for `model`, a Hugging Face model name or a local directory."""
    cache_directory = get_cache_directory("encoders")
    directory = cache_directory / f"{Path(model).name}-{compute_model_id(model)}"
    if directory.is_dir():
        return directory

    try:
        cache_directory.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{directory}.lock"), tempfile.TemporaryDirectory(dir=cache_directory) as temporary_directory:
            if not directory.is_dir():
                staging_directory = Path(temporary_directory) / "model"
                staging_directory.mkdir()
                _convert_model(_download_model(model), staging_directory)
                staging_directory.rename(directory)
    except OSError as error:
        raise KnowledgeError(
            f"Cannot cache the local model {model} in {cache_directory}: {error}. "
            "Set XDG_CACHE_HOME to a writable directory."
        ) from error
    return directory


def _download_model(model: str) -> Path:
    directory = Path(model).expanduser()
    if not directory.is_dir():
        try:
            for name in _MODEL_FILES:
                directory = Path(hf_hub_download(model, name)).parent
        except Exception as error:  # huggingface_hub raises its own, HTTP client and OS errors.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise KnowledgeError(
                f"Cannot download the local model {model}: {cause} Check the name and the connection to "
                f"huggingface.co, or specify a directory that contains {', '.join(_MODEL_FILES)}."
            ) from error
    if missing_files := [name for name in _MODEL_FILES if not (directory / name).is_file()]:
        raise KnowledgeError(
            f"The model directory {directory} lacks {', '.join(missing_files)}. Copy them from the model's repository."
        )
    return directory


def _convert_model(source: Path, target: Path) -> None:
    try:
        _convert_bert(source, target)
    except (KeyError, ValueError, SafetensorError) as error:
        raise KnowledgeError(
            f"The model in {source} is corrupt or is not a BERT model ({error!r}). Download it again, or use another."
        ) from error
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _convert_bert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    if config["model_type"] != "bert":
        raise ValueError(f"model_type ({config['model_type']!r}) must be 'bert'")
    tensors = {name.removeprefix("bert."): value for name, value in load_file(source / "model.safetensors").items()}

    def set_linear_weights(spec: LinearSpec, *names: str) -> None:
        spec.weight = np.concatenate([tensors[f"{name}.weight"] for name in names])
        spec.bias = np.concatenate([tensors[f"{name}.bias"] for name in names])

    def set_layer_norm_weights(spec: LayerNormSpec, name: str) -> None:
        spec.gamma, spec.beta = tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = tensors["embeddings.word_embeddings.weight"]
    encoder.embeddings[1].weight = tensors["embeddings.token_type_embeddings.weight"]
    encoder.position_encodings.encodings = tensors["embeddings.position_embeddings.weight"]
    set_layer_norm_weights(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for index, layer in enumerate(encoder.layer):
        prefix = f"encoder.layer.{index}"
        set_linear_weights(
            layer.self_attention.linear[0], *(f"{prefix}.attention.self.{part}" for part in ("query", "key", "value"))
        )
        set_linear_weights(layer.self_attention.linear[1], f"{prefix}.attention.output.dense")
        set_layer_norm_weights(layer.self_attention.layer_norm, f"{prefix}.attention.output.LayerNorm")
        set_linear_weights(layer.ffn.linear_0, f"{prefix}.intermediate.dense")
        set_linear_weights(layer.ffn.linear_1, f"{prefix}.output.dense")
        set_layer_norm_weights(layer.ffn.layer_norm, f"{prefix}.output.LayerNorm")

    has_head = "classifier.weight" in tensors
    model = specs.TransformerEncoderModelSpec(encoder, pooling_layer=has_head)
    if has_head:
        set_linear_weights(model.pooler_dense, "pooler.dense")
        np.save(target / "head.npy", np.append(tensors["classifier.weight"][0], tensors["classifier.bias"][0]))
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    # Token ids come from `tokenizers`, so CTranslate2's own vocabulary only has to be of the right size.
    model.register_vocabulary([str(index) for index in range(model.get_vocabulary_size())])
    model.config.unk_token = model.config.bos_token = model.config.eos_token = "0"
    model.validate()
    model.optimize(quantization="int8")
    model.save(str(target))
