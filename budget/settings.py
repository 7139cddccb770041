"""Every budget setting, declared once for the command line, config files and Python."""

from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from sixnd.budget.quantities import parse_count, parse_dollars, parse_number, parse_share


def _parse_goodput(value: object) -> object:
    return value if value == "estimate" else parse_share(value)


def _path_as_text(value: object) -> object:
    return str(value) if isinstance(value, PurePath) else value


def _help(group: str, metavar: str | None = None) -> dict[str, JsonValue]:
    return {"group": group, "metavar": metavar}


Count = Annotated[int, Field(gt=0), BeforeValidator(parse_count)]
Number = Annotated[float, Field(gt=0), BeforeValidator(parse_number)]
Dollars = Annotated[float, Field(gt=0), BeforeValidator(parse_dollars)]
Share = Annotated[float, Field(gt=0, le=1), BeforeValidator(parse_share)]
Goodput = Annotated[float | Literal["estimate"], BeforeValidator(_parse_goodput)]

_FAILURE_SETTINGS = ("mtbf_gpu_hours", "checkpoint_seconds", "restart_seconds")


class BudgetSettings(BaseModel):
    """What is known of a training run. Numbers may be strings such as "70B", "4,096" or "40%".

    Whichever of the model, the tokens and the compute are left out are solved for. With all three
    left out, the compute is what the fleet delivers by the deadline.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    params: Count | None = Field(
        default=None,
        description="Total parameters, such as 70B. Left out, the compute-optimal size is used.",
        json_schema_extra=_help("Model"),
    )
    active_params: Count | None = Field(
        default=None,
        description="Parameters that each token uses in a mixture of experts; sets the FLOPs.",
        json_schema_extra=_help("Model"),
    )
    model: Annotated[str, Field(min_length=1), BeforeValidator(_path_as_text)] | None = Field(
        default=None,
        description="Count the parameters of a config.json, its folder or a Hugging Face name.",
        json_schema_extra=_help("Model", "PATH|NAME"),
    )
    context: Count | None = Field(
        default=None,
        description="Context length in tokens. Shows the cost with attention beside plain 6ND.",
        json_schema_extra=_help("Model"),
    )
    layers: Count | None = Field(
        default=None,
        description="Layers, for --context without --model.",
        json_schema_extra=_help("Model"),
    )
    hidden_size: Count | None = Field(
        default=None,
        description="Heads times head size, for --context without --model.",
        json_schema_extra=_help("Model"),
    )

    tokens: Count | None = Field(
        default=None,
        description="Unique training tokens, such as 15T.",
        json_schema_extra=_help("Data and compute"),
    )
    epochs: Annotated[Number, Field(le=1_000_000)] | None = Field(
        default=None,
        description="Passes over the unique tokens. Left out, it is 1, or is solved for when "
        "the compute is fixed.",
        json_schema_extra=_help("Data and compute"),
    )
    flops: Number | None = Field(
        default=None,
        description="Fix the compute at this many FLOPs, such as 1e22.",
        json_schema_extra=_help("Data and compute"),
    )
    spend: Dollars | None = Field(
        default=None,
        description="Fix the compute at what this many dollars buy, such as 50k.",
        json_schema_extra=_help("Data and compute", "USD"),
    )
    fill_deadline: bool = Field(
        default=False,
        description="Fix the compute at what --gpus deliver in --deadline-days.",
        json_schema_extra=_help("Data and compute"),
    )
    law: Literal["chinchilla", "hoffmann", "besiroglu", "muennighoff", "kaplan"] = Field(
        default="chinchilla",
        description="Scaling law: chinchilla (20 tokens a parameter); hoffmann, besiroglu or "
        "muennighoff (fits that also predict loss); kaplan (for contrast).",
        json_schema_extra=_help("Data and compute", "NAME"),
    )

    accelerator: str = Field(
        default="h100-sxm",
        min_length=1,
        description="A part from `sixnd accelerators`, or any name with --peak-tflops and "
        "--gpu-memory-gb.",
        json_schema_extra=_help("Fleet", "NAME"),
    )
    gpus: Count = Field(
        default=8, description="Accelerators in the fleet.", json_schema_extra=_help("Fleet")
    )
    mfu: Share = Field(
        default=0.4,
        description="Model FLOPs utilisation: the share of the dense peak reached, as 0.4 or 40%.",
        json_schema_extra=_help("Fleet", "SHARE"),
    )
    deadline_days: Number = Field(
        default=30.0, description="Days that the run may take.", json_schema_extra=_help("Fleet")
    )
    price: Dollars = Field(
        default=2.5, description="Dollars a GPU-hour.", json_schema_extra=_help("Fleet", "USD")
    )
    precision: Literal["bf16", "fp8"] = Field(
        default="bf16",
        description="Which dense peak the MFU is a share of.",
        json_schema_extra=_help("Fleet"),
    )
    peak_tflops: Annotated[Number, Field(le=1_000_000)] | None = Field(
        default=None,
        description="Your own dense peak in TFLOP/s, in place of the part's.",
        json_schema_extra=_help("Fleet"),
    )
    gpu_memory_gb: Annotated[Number, Field(le=1_000_000)] | None = Field(
        default=None,
        description="Your own memory in GB an accelerator, in place of the part's.",
        json_schema_extra=_help("Fleet"),
    )

    optimizer: Literal["adam", "adam-fp32-grads", "adam-8bit"] = Field(
        default="adam",
        description="Training state: adam (16 bytes a parameter), adam-fp32-grads (18) or "
        "adam-8bit (10).",
        json_schema_extra=_help("Memory", "NAME"),
    )
    usable_memory: Share = Field(
        default=0.8,
        description="The share of an accelerator's memory that the training state may fill.",
        json_schema_extra=_help("Memory", "SHARE"),
    )

    goodput: Goodput = Field(
        default=1.0,
        description="The share of paid time that advances the run, or 'estimate' to work it out "
        "from the three settings below.",
        json_schema_extra=_help("Lost time", "SHARE|estimate"),
    )
    mtbf_gpu_hours: Number = Field(
        default=50_677.0,
        description="GPU-hours between failures. The default is Llama 3's.",
        json_schema_extra=_help("Lost time"),
    )
    checkpoint_seconds: Number = Field(
        default=60.0,
        description="How long training pauses to save a checkpoint.",
        json_schema_extra=_help("Lost time"),
    )
    restart_seconds: Number = Field(
        default=600.0,
        description="How long training takes to resume after a failure.",
        json_schema_extra=_help("Lost time"),
    )

    @property
    def compute_flags(self) -> list[str]:
        """The options given that fix the compute; at most one, once validated."""
        return [_flag(name) for name in ("flops", "spend", "fill_deadline") if getattr(self, name)]

    @model_validator(mode="after")
    def _model_is_stated_once(self) -> Self:
        for name in ("params", "active_params", "layers", "hidden_size"):
            if self.model and getattr(self, name):
                raise ValueError(f"--model already gives {_flag(name)}; drop one of them")
        if self.active_params and not self.params:
            raise ValueError("--active-params needs --params, the total, which sets the memory")
        if self.active_params and self.params and self.active_params > self.params:
            raise ValueError("--active-params cannot be more than --params, which is the total")
        if self.context and not self.model and not (self.layers and self.hidden_size):
            raise ValueError("--context needs --model, or both --layers and --hidden-size")
        if (self.layers or self.hidden_size) and not self.context:
            raise ValueError("--layers and --hidden-size only size attention; add --context")
        return self

    @model_validator(mode="after")
    def _compute_is_stated_once(self) -> Self:
        if len(self.compute_flags) > 1:
            raise ValueError(f"{' and '.join(self.compute_flags)} each fix the compute; keep one")
        return self

    @model_validator(mode="after")
    def _failure_settings_take_effect(self) -> Self:
        for name in _FAILURE_SETTINGS:
            changed = getattr(self, name) != type(self).model_fields[name].default
            if changed and self.goodput != "estimate":
                raise ValueError(f"{_flag(name)} only takes effect with --goodput estimate")
        return self


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
