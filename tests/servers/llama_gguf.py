"""Converts a SmolLM2 checkpoint from safetensors to GGUF, the format that llama.cpp loads."""

import json
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

_CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def convert_model(model_name, output_path):
    """Download `model_name` from the Hugging Face hub and write it to `output_path` with float16 matrices."""
    paths = {name: Path(hf_hub_download(model_name, name)) for name in _CHECKPOINT_FILES}
    config = json.loads(paths["config.json"].read_bytes())
    writer = gguf.GGUFWriter(output_path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_tokenizer(writer, paths["tokenizer.json"])

    tensor_names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in sorted(safetensors.deserialize(paths["model.safetensors"].read_bytes())):
        # NumPy has no bfloat16 dtype, so the raw bytes go through gguf's decoder.
        weights = gguf.dequantize(np.frombuffer(tensor["data"], np.uint8), gguf.GGMLQuantizationType[tensor["dtype"]])
        weights = weights.reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = _interleave_rotary_rows(weights, head_size)
        gguf_name = tensor_names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(gguf_name, weights.astype(np.float16) if weights.ndim > 1 else weights)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer, tokenizer_path):
    tokenizer = json.loads(tokenizer_path.read_bytes())
    tokens = {token_id: token for token, token_id in tokenizer["model"]["vocab"].items()}
    token_types = [gguf.TokenType.NORMAL] * len(tokens)
    for added_token in tokenizer["added_tokens"]:
        token_types[added_token["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[token_id] for token_id in range(len(tokens))])
    writer.add_token_types(token_types)
    # This adds the merges, the special token ids and the chat template.
    gguf.SpecialVocab(tokenizer_path.parent, load_merges=True).add_to_gguf(writer, quiet=True)


def _interleave_rotary_rows(weights, head_size):
    """Rotary embeddings pair row i of a head with row i + head_size / 2 in the checkpoint, and i + 1 in llama.cpp."""
    row_indices = np.arange(len(weights)).reshape(-1, 2, head_size // 2)
    return weights[row_indices.transpose(0, 2, 1).ravel()]
