"""The pretrained encoder's files: where they are, and what shape they describe."""

from pathlib import Path
from typing import Self

import msgspec
from huggingface_hub import hf_hub_download

from misinfo_model.errors import InputError, check_reachable

CONFIG, WEIGHTS = "config.json", "model.safetensors"
_POSITIONS_AFTER_PADDING = {"bert": False, "roberta": True, "xlm-roberta": True}


class Shape(msgspec.Struct, frozen=True):
    """The part of a Hugging Face `config.json` that the encoder needs."""

    model_type: str
    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_hidden_layers: int
    layer_norm_eps: float = 1e-12
    pad_token_id: int = 0
    hidden_act: str = "gelu"
    position_embedding_type: str = "absolute"

    def __post_init__(self) -> None:
        if self.model_type not in _POSITIONS_AFTER_PADDING:
            raise ValueError(f"its type is {self.model_type}")
        if (self.hidden_act, self.position_embedding_type) != ("gelu", "absolute"):
            raise ValueError(
                f"it has {self.hidden_act} and {self.position_embedding_type} positions"
            )

    @property
    def first_position(self) -> int:
        return self.pad_token_id + 1 if _POSITIONS_AFTER_PADDING[self.model_type] else 0


class Backbone(msgspec.Struct, frozen=True):
    """A Hugging Face model at one commit or, with no revision, a local folder."""

    id: str
    revision: str | None

    @classmethod
    def resolve(cls, name: str) -> Self:
        if Path(name).is_dir():
            return cls(str(Path(name).resolve()), None)
        # The hub's cache keeps a file in a folder named after its commit.
        return cls(name, cls(name, "main").file(CONFIG).parent.name)

    def file(self, name: str) -> Path:
        if self.revision is None:
            path = Path(self.id, name)
            if not path.is_file():
                check_reachable(path)
                raise InputError(f"the backbone's file {path} is missing: put it back, or retrain")
            return path
        try:
            return Path(hf_hub_download(self.id, name, revision=self.revision))
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot get {name} of the backbone {self.id!r} ({type(error).__name__}): check "
                "the name, and that huggingface.co can be reached or HF_HOME holds a copy"
            ) from error

    def shape(self) -> Shape:
        try:
            return msgspec.json.decode(self.file(CONFIG).read_bytes(), type=Shape)
        except msgspec.DecodeError as error:
            raise InputError(
                f"the backbone {self.id!r} is no BERT or RoBERTa encoder ({error}): "
                "use one such as FacebookAI/roberta-large"
            ) from error
