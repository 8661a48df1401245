"""One post's judgement for a terminal: its reasons, and what each sentence does to its score."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from misinfo_model.judgement import Judgement, Reasons, Task
from misinfo_model.reasons import phrases

if TYPE_CHECKING:
    from misinfo_model.reasons.sentences import Effect

COLOURS = ("yellow", "cyan", "magenta")
"""Of the cited features, in order."""
_LONGEST = 2000  # characters shown of a post
_SLIGHT = 1.1  # a factor on the odds that is too small to colour
_SKIPS = {"empty": "The post is blank.", "language": "The post is not in the model's languages."}


def printable(text: str) -> str:
    """A post may hold terminal escapes. Every character keeps its place, so spans still fit."""
    return "".join(character if character.isprintable() else " " for character in text)


def marked(text: str, reasons: Reasons | None) -> Text:
    """The text, with each cited feature's spans in that feature's colour."""
    shown = Text(printable(text))
    cited = list(zip(reasons.features if reasons else [], COLOURS, strict=False))
    for reason, colour in reversed(cited):  # where spans overlap, the strongest shows
        for start, end in reason.spans:
            shown.stylize(f"bold underline {colour}", start, end)
    return shown


def explanation(
    text: str, task: Task, judgement: Judgement, effects: Sequence[Effect]
) -> Iterator[RenderableType]:
    name = task.name
    if name not in judgement.scores:
        yield Text.assemble(
            (name, "bold"), "  not scored. ", _SKIPS[judgement.skipped or "language"]
        )
        return
    flagged, reasons = name in judgement.flags, (judgement.reasons or {}).get(name)
    is_settled = (judgement.stages or {}).get(name) == "first"
    yield Text.assemble(
        (f"{name}  ", "bold"),
        ("flagged", "bold red") if flagged else ("not flagged", "bold green"),
        f"  score {judgement.scores[name]:.3f}, threshold {task.threshold:.3g}, "
        f"label {printable(judgement.labels[name])}",
        ", settled by the first stage" * is_settled,
    )
    yield ""
    yield marked(text[:_LONGEST], reasons) + "…" * (len(text) > _LONGEST)
    if reasons:
        yield ""
        yield Text(reasons.summary)
        yield _shares(text, reasons)
    yield ""
    if effects:
        yield _sentences(text, effects, "the model's score" if is_settled else "score")
    else:
        yield Text("One sentence, so there is none to take away.", "dim")
    if judgement.truncated:
        yield Text("The end of the post went unread.", "dim")


def _shares(text: str, reasons: Reasons) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", min_width=6)
    for reason, colour in zip(reasons.features, COLOURS, strict=False):
        matches = dict.fromkeys(printable(text[start:end][:40]) for start, end in reason.spans)
        quoted = ", ".join(f'"{match}"' for match in matches)
        table.add_row(f"{reason.share:.0%}", Text(reason.description, colour), Text(quoted))
    others = {phrases.ENCODER: reasons.encoder_share, phrases.TOKENS: reasons.token_share}
    if reasons.summary != phrases.NOTHING:
        others[phrases.UNCITED] = 1 - reasons.feature_share - sum(others.values())
    for part, share in others.items():
        if share >= 0.005:
            table.add_row(f"{share:.0%}", part)
    return table


def _sentences(text: str, effects: Sequence[Effect], heading: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("odds", justify="right", no_wrap=True)
    table.add_column("what each sentence does, against the post without it")
    for effect in effects:
        factor = max(effect.odds, 1 / effect.odds)
        colour = "" if factor < _SLIGHT else "red" if effect.odds > 1 else "green"
        odds = f"{'×' if effect.odds >= 1 else '÷'}{factor:,.{int(factor < 10)}f}"
        sentence = printable(text[slice(*effect.span)])
        shown = sentence[: _LONGEST // 8] + "…" * (len(sentence) > _LONGEST // 8)
        table.add_row(Text(f"{effect.change:+z.3f}", colour), Text(odds, colour), Text(shown))
    return table
