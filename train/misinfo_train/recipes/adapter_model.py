"""The `adapters` model that training runs, and the way back to the serving network's weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import adapters
import torch
import transformers
from tokenizers.processors import TemplateProcessing
from torch import Tensor, nn

from misinfo_model.errors import InputError
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.encoder import ADAPTER_REDUCTION
from misinfo_model.network.fused import Branch

_NAME = "task"


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Loading remarks on the unused language-model head, which is no news to a user."""
    libraries = (transformers.logging, adapters.utils.logging.getLogger("adapters"))
    verbosity, level = libraries[0].get_verbosity(), libraries[1].level
    libraries[0].set_verbosity_error()
    libraries[1].setLevel("ERROR")
    try:
        yield
    finally:
        libraries[0].set_verbosity(verbosity)
        libraries[1].setLevel(level)


def tokenizer_definition(backbone: Backbone, prompted: bool = False) -> str:
    try:
        with quiet_transformers():
            loaded = transformers.AutoTokenizer.from_pretrained(
                backbone.id, revision=backbone.revision
            )
        tokenizer = loaded.backend_tokenizer
    except Exception as error:  # for a missing file, each tokenizer class raises its own kind
        raise InputError(
            f"cannot load the tokenizer of the backbone {backbone.id!r} ({type(error).__name__}): "
            "use one that has a tokenizer.json"
        ) from error
    if prompted:
        if loaded.mask_token_id is None:
            raise InputError(f"the backbone {backbone.id!r} has no mask token: use one that has")
        tokenizer.post_processor = _prompt(tokenizer, loaded.mask_token_id)
    return str(tokenizer.to_str())


def _prompt(tokenizer: Any, blank: int) -> Any:
    """`BLANK: "the text" sounds like BLANK.`

    What a masked language model would put in the blanks is the post's source and its kind, which
    a few labels learn from sooner than from a mean over its words.
    """
    tokenizer.no_padding()
    start, end = tokenizer.encode("").ids
    opening, closing, stop = (
        tokenizer.encode(words, add_special_tokens=False).ids
        for words in (': "', '" sounds like', ".")
    )
    frame = {"before": [start, blank, *opening], "after": [*closing, blank, stop[-1], end]}
    parts = [
        {"id": name, "ids": ids, "tokens": [tokenizer.id_to_token(i) for i in ids]}
        for name, ids in frame.items()
    ]
    return TemplateProcessing("before $A after", special_tokens=parts)


def load_with_adapters(backbone: Backbone, layers: tuple[int, ...], dropout: float) -> Any:
    """The frozen backbone with new Pfeiffer adapters in `layers`, which are numbered from 1."""
    with quiet_transformers():
        model = transformers.AutoModel.from_pretrained(
            backbone.id,
            revision=backbone.revision,
            use_safetensors=True,
            add_pooling_layer=False,
            hidden_dropout_prob=dropout,
            attention_probs_dropout_prob=dropout,
        )
        adapters.init(model)
        without = [n for n in range(model.config.num_hidden_layers) if n + 1 not in layers]
        config = adapters.SeqBnConfig(reduction_factor=ADAPTER_REDUCTION, leave_out=without)
        model.add_adapter(_NAME, config=config)
        model.train_adapter(_NAME)
    return model


def keep_layers(model: Any, first: int, last: int) -> None:
    """Free the memory of all that lies outside these layers."""
    model.embeddings = nn.Identity()
    for index in range(len(model.encoder.layer)):
        if not first <= index + 1 <= last:
            model.encoder.layer[index] = nn.Identity()


def skip_adapters(model: Any, layers: int) -> None:
    """AdapterDrop: leave out the adapters of the first `layers` layers."""
    model.adapters_config.skip_layers = list(range(layers))


def share_adapters(model: Any, branch: Branch) -> None:
    """Give the model the branch's adapter weights to run, so that training one trains both."""
    for number, ours in branch.adapters.items():
        theirs = model.encoder.layer[int(number) - 1].output.adapters[_NAME]
        theirs.adapter_down[0], theirs.adapter_up = ours.down, ours.up


def upper_states(model: Any, states: Tensor, filled: Tensor, first: int, last: int) -> list[Tensor]:
    """Run padded [windows, longest, width] states from layer `first` to `last`, keeping each."""
    mask = torch.zeros_like(filled, dtype=states.dtype).masked_fill(~filled, -torch.inf)
    outputs = []
    for layer in model.encoder.layer[first - 1 : last]:
        states = layer(states, mask[:, None, None])[0]
        outputs.append(states)
    return outputs
