"""Fetches a small Llama-style model from Hugging Face, and writes it as GGUF.

conda-forge's llama.cpp has no converter, and the project's own needs PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (It teaches NumPy bfloat16.)
import numpy
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file


def add_vocabulary(writer, directory):
    tokenizer = json.loads((directory / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL
            for token in tokens
        ]
    )
    gguf.SpecialVocab(directory, load_merges=True).add_to_gguf(writer)


def add_weights(writer, directory, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {
        "q_proj": config["num_attention_heads"],
        "k_proj": config["num_key_value_heads"],
    }
    for name, weights in load_file(directory / "model.safetensors").items():
        # The two libraries pair up a head's rotary dimensions differently.
        if count := heads.get(name.split(".")[-2]):
            weights = (
                weights.reshape(count, 2, -1, weights.shape[1])
                .swapaxes(1, 2)
                .reshape(weights.shape)
            )
        precision = numpy.float32 if weights.ndim == 1 else numpy.float16
        writer.add_tensor(
            names.get_name(name, try_suffixes=(".weight",)), weights.astype(precision)
        )


def main(model, out):
    directory = Path(
        snapshot_download(
            model,
            allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"],
        )
    )
    config = json.loads((directory / "config.json").read_text())
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, directory)
    add_weights(writer, directory, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
