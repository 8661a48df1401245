"""A round as it happens: a live panel on a terminal, and plain lines anywhere else."""

from collections.abc import Iterator
from statistics import median

from rich import box
from rich.console import Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from misinfo_model.judgement import Reasons
from misinfo_model.terminal import results
from misinfo_stream.demo.traffic import OUTPUTS, Round
from misinfo_stream.explanation import COLOURS, marked, printable

_FLAGS_SHOWN = 6
_FRAME_SECONDS = 0.2
_LINE_SECONDS = 2


def watch(states: Iterator[Round], show_flags: bool) -> Round:
    """Shows a round to its end, and returns its last state."""
    return (_in_a_panel if results.is_interactive else _in_lines)(states, show_flags)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f} ms"


def _one_line(text: str, length: int) -> str:
    return " ".join(printable(text[:length]).split())


def _because(reasons: Reasons) -> Text:
    if not reasons.features:
        return Text(reasons.summary, "dim")
    cited = [
        Text(f"{reason.description} {reason.share:.0%}", colour)
        for reason, colour in zip(reasons.features, COLOURS, strict=False)
    ]
    return Text(", ").join([*cited, Text(f"the encoder {reasons.encoder_share:.0%}", "dim")])


def _figures(now: Round) -> dict[str, str]:
    return {
        "published": f"{now.published:,}",
        "verdicts": f"{now.judged:,}",
        "flagged": f"{len(now.flags):,}",
        "posts/s": f"{now.rate:,.0f}",
        "median latency": milliseconds(median(now.latencies)) if now.latencies else "-",
    }


def _in_lines(states: Iterator[Round], show_flags: bool) -> Round:
    def print_figures() -> None:
        figures = ", ".join(f"{name} {value}" for name, value in _figures(now).items())
        results.print(f"{now.elapsed:5.1f} s  {figures}")

    shown, next_line = 0, float(_LINE_SECONDS)
    for now in states:
        for score, reasons, post in now.flags[shown : _FLAGS_SHOWN * show_flags]:
            label, text = _one_line(post.label, 20), _one_line(post.text, 100)
            results.print(f"   flag  {score:.2f}  labelled {label}: {text}")
            results.print(Text("         why   ") + _because(reasons))
            shown += 1
        if next_line <= now.elapsed < now.seconds:
            print_figures()
            next_line += _LINE_SECONDS
    print_figures()
    return now


def _in_a_panel(states: Iterator[Round], show_flags: bool) -> Round:
    next_frame = 0.0
    with Live(console=results, auto_refresh=False) as live:
        for now in states:
            if now.elapsed >= next_frame:
                live.update(_panel(now, show_flags), refresh=True)
                next_frame = now.elapsed + _FRAME_SECONDS
        live.update(_panel(now, show_flags))
    return now


def _panel(now: Round, show_flags: bool) -> Panel:
    figures = Table.grid(expand=True)
    for _ in (values := _figures(now)):
        figures.add_column(justify="center", ratio=1)
    figures.add_row(*values.values(), style="bold")
    figures.add_row(*values, style="dim")
    parts: list[RenderableType] = [figures, ProgressBar(now.seconds, now.elapsed), ""]
    if show_flags:
        parts.append(_latest_flags(now))
    return Panel(Group(*parts), border_style="dim", width=min(results.width, 120), padding=(0, 1))


def _latest_flags(now: Round) -> Table:
    table = Table(box=box.SIMPLE_HEAD, expand=True, show_edge=False, pad_edge=False)
    table.add_column("score", style="bold red", width=5)
    table.add_column("labelled", width=8, no_wrap=True)
    table.add_column(
        f"latest in {OUTPUTS.flagged}, and what raised its score", no_wrap=True, ratio=1
    )
    latest = now.flags[-_FLAGS_SHOWN:]
    for score, reasons, post in latest:
        label = Text(_one_line(post.label, 20))
        table.add_row(f"{score:.2f}", label, marked(post.text[:200], reasons))
        table.add_row("", "", Text("└ ", "dim") + _because(reasons))
    for _ in range(2 * (_FLAGS_SHOWN - len(latest))):
        table.add_row()
    return table
