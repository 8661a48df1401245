"""Tiny backbones with random weights, so that the tests download nothing."""

import json

import tokenizers
import torch
import transformers

from misinfo_model.example import EXAMPLE_FILE

EXAMPLE = [json.loads(line) for line in EXAMPLE_FILE.read_text("utf-8").splitlines()]
TEXTS = [row["text"] for row in EXAMPLE]

_SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_attention_heads": 2,
    "num_hidden_layers": 4,
    "max_position_embeddings": 130,
    # Wide enough that attention is far from uniform, so a fault in it shows in the output.
    "initializer_range": 0.1,
}


def write_backbone(kind, folder, vocabulary=2000, **sizes):
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "roberta":
        learned = tokenizers.ByteLevelBPETokenizer()
        controls = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        learned.train_from_iterator(TEXTS, vocabulary, special_tokens=controls, show_progress=False)
        tokenizer = transformers.RobertaTokenizerFast(*learned.save_model(str(folder)))
        config, model = transformers.RobertaConfig, transformers.RobertaForMaskedLM
    else:
        learned = tokenizers.BertWordPieceTokenizer()
        learned.train_from_iterator(TEXTS, vocabulary, show_progress=False)
        tokenizer = transformers.BertTokenizerFast(*learned.save_model(str(folder)))
        config, model = transformers.BertConfig, transformers.BertForMaskedLM
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    network = model(config(vocab_size=len(tokenizer), **_SIZES | sizes))
    with torch.no_grad():
        for parameter in network.parameters():
            if parameter.ndim == 1:  # biases and norms start as 0 and 1, which would hide a swap
                parameter += 0.1 * torch.randn_like(parameter)
    network.save_pretrained(folder)
    return folder
