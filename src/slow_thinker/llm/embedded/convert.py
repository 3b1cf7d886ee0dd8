"""SmolLM2's safetensors to GGUF, one tensor at a time and without torch."""

import json
import math
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Format
from numpy.typing import NDArray

WEIGHTS = "model.safetensors"
SOURCES = ("config.json", "tokenizer_config.json", "tokenizer.json", WEIGHTS)

# Four bits cost the small models too much, and they are fast enough at eight.
_FOUR_BITS_FROM = 1_000_000_000
_BLOCK = 32
# A batch and its temporaries fit in a core's cache.
_BLOCKS_PER_BATCH = 4096


@dataclass(frozen=True)
class _Tensor:
    name: str
    shape: tuple[int, ...]
    offset: int
    format: Format


def convert(sources: Mapping[str, Path], target: Path, threads: int, advance: Callable[[int], None]) -> None:
    """`sources` holds a path for each of SOURCES. `advance` is told the bytes of weights read."""
    config, chat, tokenizer = (json.loads(sources[name].read_bytes()) for name in SOURCES[:3])
    writer = gguf.GGUFWriter(target, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, tokenizer)
    writer.add_chat_template(chat["chat_template"])
    with sources[WEIGHTS].open("rb") as weights, ThreadPoolExecutor(threads) as pool:
        tensors = _list_tensors(weights, config["num_hidden_layers"])
        advance(weights.tell())
        for tensor in tensors:
            size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor.format))
            writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), size, tensor.format)
        try:
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            for tensor in tensors:
                weights.seek(tensor.offset)
                values = np.frombuffer(weights.read(2 * math.prod(tensor.shape)), "<u2")
                if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
                    values = _pair_rotary_halves(values, config)
                blocks = values.reshape(-1, _BLOCK)
                batches = np.array_split(blocks, math.ceil(len(blocks) / _BLOCKS_PER_BATCH))
                encoded = pool.map(partial(_encode, tensor.format), batches)
                writer.write_tensor_data(np.concatenate(list(encoded)))
                advance(values.nbytes)
        finally:
            writer.close()


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _list_tensors(weights: BinaryIO, layers: int) -> list[_Tensor]:
    header = json.loads(weights.read(int.from_bytes(weights.read(8), "little")))
    header.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    parameters = sum(math.prod(entry["shape"]) for entry in header.values())
    tensors = []
    for source_name, entry in header.items():
        name = names.get_name(source_name, try_suffixes=(".weight",))
        if name is None or entry["dtype"] != "BF16":
            raise ValueError(f"{source_name} is not a bfloat16 tensor of the Llama layout")
        offset = weights.tell() + entry["data_offsets"][0]
        shape = tuple(entry["shape"])
        tensors.append(_Tensor(name, shape, offset, _format_for(name, shape, parameters)))
    return tensors


def _format_for(name: str, shape: tuple[int, ...], parameters: int) -> Format:
    if len(shape) == 1:
        return Format.F32
    # The embedding is also the output layer, where rounding hurts most.
    if parameters < _FOUR_BITS_FROM or name == "token_embd.weight":
        return Format.Q8_0
    return Format.Q4_0


def _pair_rotary_halves(values: NDArray[np.uint16], config: dict[str, Any]) -> NDArray[np.uint16]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    width = config["hidden_size"]
    half_head = width // config["num_attention_heads"] // 2
    return values.reshape(-1, 2, half_head, width).swapaxes(1, 2).ravel()


def _encode(to: Format, bfloat16_blocks: NDArray[np.uint16]) -> NDArray[Any]:
    values = (bfloat16_blocks.astype(np.uint32) << 16).view(np.float32)
    # As one long row, because gguf works through a matrix 16 rows at a time.
    return gguf.quantize(values.reshape(1, -1), to).ravel()
