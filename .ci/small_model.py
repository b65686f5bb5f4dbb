# /// script
# requires-python = ">=3.11"
# dependencies = ["gguf", "huggingface-hub", "numpy"]
# ///
"""Downloads SmolLM2-135M-Instruct and writes it as a GGUF file for llama.cpp: `uv run small_model.py OUT.gguf`.

conda-forge's llama.cpp has no converter, and the project's own needs torch.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
QUANTIZED = gguf.GGMLQuantizationType.Q8_0


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def read_weights(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yields each tensor of a safetensors file of bfloat16, which is the upper half of a float32."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = file.read()
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, and only BF16 can be read.")
        start, end = entry["data_offsets"]
        halves = np.frombuffer(data[start:end], "<u2").astype(np.uint32)
        yield name, (halves << 16).view(np.float32).reshape(entry["shape"])


def pair_rotary_rows(weight: np.ndarray, heads: int) -> np.ndarray:
    """Reorders each head's rows: transformers rotates row i with row i + half, and llama.cpp with its neighbour."""
    rows = np.arange(len(weight)).reshape(heads, 2, -1)
    return weight[rows.transpose(0, 2, 1).ravel()]


def write_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def write_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], folder: Path) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    tokens = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    controls = {token["id"] for token in tokenizer["added_tokens"]}
    numbers = range(len(tokens))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in numbers])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if number in controls else gguf.TokenType.NORMAL for number in numbers]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json(folder / "tokenizer_config.json")["chat_template"])


def write_weights(writer: gguf.GGUFWriter, config: dict[str, Any], folder: Path) -> None:
    """Adds the matrices at eight bits a weight, which is faster on a CPU, and the norms as they are."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weight in read_weights(folder / "model.safetensors"):
        if heads := rotary_heads.get(name.split(".")[-2]):
            weight = pair_rotary_rows(weight, heads)
        new_name = names.get_name(name, try_suffixes=[".weight"])
        if weight.ndim == 1:
            writer.add_tensor(new_name, weight)
        else:
            writer.add_tensor(new_name, gguf.quantize(weight, QUANTIZED), raw_dtype=QUANTIZED)


def main(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # The file appears only when it is whole, so that a run which was cut short is done again.
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(snapshot_download(REPOSITORY, local_dir=scratch, allow_patterns=FILES))
        config = read_json(folder / "config.json")
        writer = gguf.GGUFWriter(folder / target.name, "llama")
        write_architecture(writer, config)
        write_tokenizer(writer, config, folder)
        write_weights(writer, config, folder)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        (folder / target.name).replace(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
