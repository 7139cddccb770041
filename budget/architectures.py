"""Count the parameters that `transformers` builds from a config, without building the model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sixnd.budget.errors import BudgetError


@dataclass(frozen=True)
class Model:
    model_type: str
    params: int
    active_params: int
    """All but the experts that a token is not routed to. Embeddings are included."""
    lookup_params: int
    """The active parameters that are only looked up, never multiplied: input embeddings."""
    layers: int
    attention_width: float
    """Heads times head size; the mean of the two where keys and values differ in size."""


@dataclass(frozen=True)
class _Config:
    fields: Mapping[str, object]

    def size(self, name: str, default: int | None = None, *, least: int = 1) -> int:
        value = self.fields.get(name)
        if value is None and default is not None:
            return default
        if name not in self.fields:
            raise BudgetError(f"the config has no {name!r}")
        if isinstance(value, bool) or not isinstance(value, int) or not least <= value < 2**32:
            raise BudgetError(f"{name!r} is {value!r}, not a whole number of at least {least}")
        return value

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.fields.get(name, default)
        if value is not None and not isinstance(value, bool):
            raise BudgetError(f"{name!r} is {value!r}, not true or false")
        return bool(value)


def count_parameters(config: Mapping[str, object]) -> Model:
    model_type = config.get("model_type")
    if not isinstance(model_type, str) or model_type not in _FAMILIES:
        problem = f"unknown model_type {model_type!r}" if model_type else "no model_type is stated"
        raise BudgetError(f"{problem} (sixnd counts {', '.join(sorted(_FAMILIES))})")
    return _FAMILIES[model_type](_Config(config))


def _gpt2(config: _Config) -> Model:
    if config.flag("add_cross_attention"):
        raise BudgetError("'add_cross_attention' is set, and sixnd counts decoder-only models")
    hidden, layers = config.size("n_embd"), config.size("n_layer")
    inner = config.size("n_inner", 4 * hidden)
    attention = 4 * (hidden * hidden + hidden)
    mlp = 2 * hidden * inner + inner + hidden
    norm = 2 * hidden
    head = config.size("vocab_size") * hidden
    lookup = config.size("n_positions") * hidden
    if not config.flag("tie_word_embeddings", True):
        lookup += head
    total = lookup + layers * (attention + mlp + 2 * norm) + norm + head
    return Model("gpt2", total, total, lookup, layers, hidden)


def _llama_like(
    config: _Config,
    *,
    tied: bool = False,
    kv_heads_optional: bool = False,
    attention_bias: Literal["never", "configured", "qkv"] = "never",
    mlp_bias: bool = False,
    qk_norm: Literal["none", "head", "width"] = "none",
    experts: bool = False,
) -> Model:
    """Grouped-query attention, a gated MLP and RMS norms. The keywords are a family's quirks."""
    hidden, layers = config.size("hidden_size"), config.size("num_hidden_layers")
    heads = config.size("num_attention_heads")
    # Some families default these to one released model's value, which is no basis for a count.
    head_dim = config.size("head_dim", None if qk_norm == "head" else hidden // heads)
    stated = kv_heads_optional or "num_key_value_heads" in config.fields
    kv_heads = config.size("num_key_value_heads", heads if stated else None)
    q, kv = heads * head_dim, kv_heads * head_dim

    attention = 2 * hidden * (q + kv) + {"none": 0, "head": 2 * head_dim, "width": q + kv}[qk_norm]
    if attention_bias == "qkv":
        attention += q + 2 * kv
    elif attention_bias == "configured" and config.flag("attention_bias"):
        attention += q + 2 * kv + hidden

    inner = config.size("intermediate_size")
    mlp, idle = 3 * hidden * inner, 0
    if mlp_bias and config.flag("mlp_bias"):
        mlp += 2 * inner + hidden
    if experts:
        mlp, idle = _routed_experts(config, "num_local_experts", mlp)
    return _decoder(config, layers * (attention + mlp), layers * idle, q, tied=tied)


def _deepseek_v3(config: _Config) -> Model:
    """Latent attention and shared experts. The multi-token prediction layer is not counted."""
    hidden, layers = config.size("hidden_size"), config.size("num_hidden_layers")
    heads, kv_rank = config.size("num_attention_heads"), config.size("kv_lora_rank")
    plain, rotary = config.size("qk_nope_head_dim"), config.size("qk_rope_head_dim")
    value = config.size("v_head_dim")
    q_rank = config.size("q_lora_rank", 0 if "q_lora_rank" in config.fields else None)

    q_width = heads * (plain + rotary)
    query = q_rank * (hidden + 1 + q_width) if q_rank else hidden * q_width
    key_value = hidden * (kv_rank + rotary) + kv_rank * (1 + heads * (plain + value))
    attention = query + key_value + heads * value * hidden
    if config.flag("attention_bias"):
        attention += q_rank + kv_rank + rotary + hidden

    dense_layers = min(layers, config.size("first_k_dense_replace", least=0))
    sparse_layers = layers - dense_layers
    expert = 3 * hidden * config.size("moe_intermediate_size")
    routed, idle = _routed_experts(config, "n_routed_experts", expert)
    mlps = dense_layers * 3 * hidden * config.size("intermediate_size")
    mlps += sparse_layers * (routed + config.size("n_shared_experts", least=0) * expert)
    width = (q_width + heads * value) / 2
    return _decoder(config, layers * attention + mlps, sparse_layers * idle, width, tied=False)


def _routed_experts(config: _Config, count_field: str, expert: int) -> tuple[int, int]:
    """One layer's experts with their router, and the part of that which a token leaves idle."""
    count, chosen = config.size(count_field), config.size("num_experts_per_tok")
    if chosen > count:
        raise BudgetError(f"'num_experts_per_tok' is more than {count_field!r}")
    return count * (expert + config.size("hidden_size")), (count - chosen) * expert


def _decoder(config: _Config, blocks: int, idle: int, width: float, *, tied: bool) -> Model:
    """Add the embeddings, two norms a layer and the final norm to the attention and MLP blocks."""
    hidden, layers = config.size("hidden_size"), config.size("num_hidden_layers")
    head = config.size("vocab_size") * hidden
    lookup = 0 if config.flag("tie_word_embeddings", tied) else head
    total = lookup + blocks + (2 * layers + 1) * hidden + head
    return Model(str(config.fields["model_type"]), total, total - idle, lookup, layers, width)


_FAMILIES: dict[str, Callable[[_Config], Model]] = {
    "gpt2": _gpt2,
    "deepseek_v3": _deepseek_v3,
    "llama": partial(
        _llama_like, kv_heads_optional=True, attention_bias="configured", mlp_bias=True
    ),
    "smollm3": partial(_llama_like, tied=True, attention_bias="configured", mlp_bias=True),
    "mistral": _llama_like,
    "mixtral": partial(_llama_like, experts=True),
    "qwen2": partial(_llama_like, attention_bias="qkv"),
    "qwen3": partial(_llama_like, attention_bias="configured", qk_norm="head"),
    "olmo2": partial(
        _llama_like, kv_heads_optional=True, attention_bias="configured", qk_norm="width"
    ),
}
