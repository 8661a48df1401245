"""Each recipe's settings, for a backbone of a given depth and the texts to learn from."""

from collections.abc import Sequence
from statistics import median_low

from msgspec.structs import replace

from misinfo_model.network.design import Design
from misinfo_model.text.windows import MAX_WINDOWS
from misinfo_train.recipes.articles import ArticleProbing
from misinfo_train.recipes.learner import Recipe
from misinfo_train.recipes.names import RecipeName
from misinfo_train.recipes.probe import Probing
from misinfo_train.recipes.tuning import Tuning
from misinfo_train.recipes.wording import BUCKETS

MANY_ROWS = 3000
ARTICLE = 1000
"""Characters, or about two windows."""


def recipe_for(name: RecipeName, few_shot: bool, layers: int, texts: Sequence[str]) -> Recipe:
    if name != RecipeName.BEST:
        return _published(name == RecipeName.ADAPTER_F, few_shot, layers)
    if few_shot:
        return _best_few_shot(layers)
    if are_few_articles(texts):
        return ArticleProbing(replace(_best_few_shot(layers).design, wording_buckets=BUCKETS))
    return _best_full(layers, len(texts))


def are_few_articles(texts: Sequence[str]) -> bool:
    return 0 < len(texts) < MANY_ROWS and median_low(map(len, texts)) > ARTICLE


def _span(first: int, last: int) -> tuple[int, ...]:
    return tuple(range(max(first, 1), max(last, 1) + 1))


def _published(use_features: bool, few_shot: bool, layers: int) -> Tuning:
    return Tuning(
        design=Design(_span(1, layers), (layers,), "fusion", windows=1),
        use_features=use_features,
        epochs=30,
        patience=10,
        batch_size=1 if few_shot else 32,
        learning_rate=1e-4,
        head_learning_rate=1e-4,
        decay=False,
        start_as_probe=False,
        dropout=0.1,
        adapter_drop=layers * 10 // 24,  # the paper's 10 of 24
        validation_share=0.2 if few_shot else 0.1,
    )


def _pooled(layers: int) -> tuple[int, ...]:
    """16 to 20 of 24. The last ones serve the masked words more than the meaning."""
    return _span(2 * layers // 3, -(-5 * layers // 6))


def _best_few_shot(layers: int) -> Probing:
    return Probing(Design((), _pooled(layers), "linear", MAX_WINDOWS, prompted=True))


def _best_full(layers: int, rows: int) -> Tuning:
    pooled = _pooled(layers)
    adapted = _span(pooled[0] - 1, pooled[-1])
    return Tuning(
        design=Design(
            adapted, pooled, "fusion", MAX_WINDOWS, prompted=True, wording_buckets=BUCKETS
        ),
        use_features=True,
        epochs=2 if rows >= MANY_ROWS else 4,
        patience=3,
        batch_size=32 if rows >= MANY_ROWS else 16,
        learning_rate=1e-3,
        head_learning_rate=2e-5,
        decay=True,
        start_as_probe=True,
        dropout=0.0,
        adapter_drop=0,
        validation_share=0.1,
    )
