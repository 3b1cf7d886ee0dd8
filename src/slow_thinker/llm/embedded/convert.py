"""SmolLM2's safetensors to GGUF, one tensor at a time and without torch."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Format
from numpy.typing import NDArray

from slow_thinker.llm.embedded import q4_k

WEIGHTS = "model.safetensors"
DESCRIPTIONS = ("config.json", "tokenizer_config.json", "tokenizer.json")
_LARGEST_HEADER = 100_000_000  # The format's own limit.

# Four-bit quantization costs smaller models too much quality, and they are fast enough at eight bits.
_FOUR_BITS_FROM = 1_000_000_000


@dataclass(frozen=True)
class _Tensor:
    name: str
    shape: tuple[int, ...]
    format: Format


def convert(
    descriptions: Sequence[Path],
    read: Callable[[int], bytes],
    target: Path,
    threads: int,
    advance: Callable[[int], None],
) -> None:
    """`descriptions` are the paths of DESCRIPTIONS. `read` gives the next bytes of WEIGHTS, which may be arriving."""
    config, chat, tokenizer = (json.loads(path.read_bytes()) for path in descriptions)
    # Convert one attention head's rows at a time: they fit in a core's cache, and RoPE permutes within a head.
    band = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(target, "llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, tokenizer)
    writer.add_chat_template(chat["chat_template"])
    header_bytes = int.from_bytes(read(8), "little")
    if header_bytes > _LARGEST_HEADER:
        raise ValueError(f"{WEIGHTS} has no header")
    tensors = _list_tensors(json.loads(read(header_bytes)), config["num_hidden_layers"])
    advance(8 + header_bytes)
    for tensor in tensors:
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor.format))
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), size, tensor.format)
    with closing(writer), ThreadPoolExecutor(threads) as pool:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tensors:
            bands = pool.map(partial(_encode_band, tensor), _read_bands(read, tensor, band))
            writer.write_tensor_data(np.concatenate(list(bands)))
            advance(2 * math.prod(tensor.shape))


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


def _list_tensors(header: dict[str, Any], layers: int) -> list[_Tensor]:
    """In the file's order. The format allows no gaps between them."""
    header.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    parameters = sum(math.prod(entry["shape"]) for entry in header.values())
    tensors = []
    for source_name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        name = names.get_name(source_name, try_suffixes=(".weight",))
        if name is None or entry["dtype"] != "BF16":
            raise ValueError(f"{source_name} is not a bfloat16 tensor of the Llama layout")
        shape = tuple(entry["shape"])
        tensors.append(_Tensor(name, shape, _format_for(name, shape, parameters)))
    return tensors


def _format_for(name: str, shape: tuple[int, ...], parameters: int) -> Format:
    if len(shape) == 1:
        return Format.F32
    # The embedding is also the output layer, where rounding hurts most.
    if parameters < _FOUR_BITS_FROM or name == "token_embd.weight":
        return Format.Q8_0
    # As large and as exact as Q4_0, but llama.cpp reads a prompt faster with it.
    return Format.Q4_K


def _read_bands(read: Callable[[int], bytes], tensor: _Tensor, band: int) -> Iterator[NDArray[np.uint16]]:
    height, width = tensor.shape[0], math.prod(tensor.shape[1:])
    for first_row in range(0, height, band):
        rows = min(band, height - first_row)
        yield np.frombuffer(read(2 * rows * width), "<u2").reshape(rows, width)


def _encode_band(tensor: _Tensor, bfloat16: NDArray[np.uint16]) -> NDArray[Any]:
    if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
        # Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows.
        bfloat16 = bfloat16.reshape(2, len(bfloat16) // 2, -1).swapaxes(0, 1)
    values = np.left_shift(bfloat16, 16, dtype=np.uint32, order="C").view(np.float32)
    if tensor.format == Format.Q4_K:
        return q4_k.encode(values).ravel()
    # As one long row, because gguf works through a matrix 16 rows at a time.
    return gguf.quantize(values.reshape(1, -1), tensor.format).ravel()
