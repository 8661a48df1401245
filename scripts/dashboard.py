"""Writes deploy/grafana/dashboard.json. Its queries need no recording rule."""

from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, heatmap, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

TARGET = Path(__file__).parents[1] / "deploy/grafana/dashboard.json"
SOURCE = styles.DataSourceRef("prometheus", "${datasource}")


def series(name, *matchers):
    return f"""misinfo_{name}{{{",".join(['job="$job"', *matchers])}}}"""


def rate(name, *matchers, by="", over="$__rate_interval"):
    return f"sum{f' by ({by}) ' if by else ''}(rate({series(name, *matchers)}[{over}]))"


def quantile(share, name, by=""):
    return f"histogram_quantile({share}, {rate(f'{name}_bucket', by=by + ',le' if by else 'le')})"


def percentiles(name):
    return {f"p{percent}": quantile(percent / 100, name) for percent in (50, 95, 99)}


def flag_rate(over="$__rate_interval"):
    flags, scores = (rate(name, by="task", over=over) for name in ("flags_total", "score_count"))
    return f"{flags} / {scores}"


def query(expression, legend, name):
    return prometheus.Dataquery().expr(expression).legend_format(legend).ref_id(name)


def limits(*steps):
    """Steps are (from this value, colour), and the first is from None."""
    thresholds = [models.Threshold(value, colour) for value, colour in steps]
    return dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(thresholds)


def tile(title, unit, expression, help, *steps, legend="__auto"):
    """An instant query, so that a value that has ended is not shown as the present."""
    return (
        stat.Panel()
        .title(title)
        .description(help)
        .unit(unit)
        .with_target(query(expression, legend, "A").instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(limits(*steps or [(None, "text")]))
        .graph_mode(styles.BigValueGraphMode.NONE)
        .span(3)
        .height(4)
    )


def chart(title, unit, queries, help="", span=8):
    pairs = zip(queries.items(), "ABCD", strict=False)
    return (
        timeseries.Panel()
        .title(title)
        .description(help)
        .unit(unit)
        .min(0)
        .targets([query(expression, legend, name) for (legend, expression), name in pairs])
        .legend(common.VizLegendOptions().show_legend(True))
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
        .show_points(styles.VisibilityMode.NEVER)
        .span(span)
        .height(7)
    )


def score_heatmap():
    buckets = query(rate("score_bucket", 'task="$task"', by="le"), "{{le}}", "A")
    return (
        heatmap.Panel()
        .title("Scores of $task")
        .description("Posts a second, by the upper bound of their score.")
        .with_target(buckets.format(PromQueryFormat.HEATMAP))
        .calculate(False)
        .max_data_points(120)
        .span(12)
        .height(7)
    )


LAG = f"max by (partition) ({series('lag_records')})"
AGE = series("oldest_unjudged_age_seconds")
FINE = (None, "green")


def overview():
    unscored = rate("records_total", 'outcome=~"skipped|dead"', over="5m")
    posts = rate("records_total", 'outcome!="ignored"', over="5m")
    usual = flag_rate("1d")
    return [
        tile(
            "Ready workers",
            "none",
            f"sum({series('ready')}) or vector(0)",
            "A worker with a paused partition is not ready.",
            (None, "red"),
            (1, "green"),
        ),
        tile("Posts a second", "short", rate("verdicts_total"), "Confirmed verdicts."),
        tile("Lag", "short", f"sum({LAG})", "Records not yet judged."),
        tile(
            "Oldest unjudged post",
            "s",
            f"max({AGE})",
            "By its record's timestamp.",
            FINE,
            (10, "orange"),
            (60, "red"),
        ),
        tile(
            "Busiest engine",
            "percentunit",
            f"""max({rate("stage_seconds_sum", 'stage="engine"', by="instance")})""",
            "The share of time in the engine. Near 100% and with lag, add workers.",
        ),
        tile("Flag rate", "percentunit", flag_rate("30m"), "Last 30 minutes.", legend="{{task}}"),
        tile(
            "Flag rate against usual",
            "suffix:×",
            f"({flag_rate('30m')}) / ({usual} > 0)",
            "The last 30 minutes against the last day.",
            (None, "red"),
            (0.33, "green"),
            (3, "red"),
            legend="{{task}}",
        ).decimals(1),
        tile("Not scored", "percentunit", f"{unscored} / {posts}", "Skipped or dead, of posts."),
    ]


def shortcuts():
    posts, settled = (
        rate("cascade_posts_total", *matchers, by="task") for matchers in ([], ['stage="first"'])
    )
    wrong = rate("cascade_audits_total", 'result!="agreed"', by="task,result", over="6h")
    audits, flags = (
        rate(name, by="task", over="6h") for name in ("cascade_audits_total", "flags_total")
    )
    lately = rate("cascade_posts_total", 'stage="first"', by="task", over="6h")
    errors = f"{wrong} * on (task) group_left () ({lately} / {audits} / {flags})"
    repeats = f"{rate('repeated_posts_total')} / {rate('verdicts_total')}"
    return [
        chart("Repeats", "percentunit", {"repeats": repeats}, "Posts answered from the cache."),
        chart("Settled by the first stage", "percentunit", {"{{task}}": f"{settled} / {posts}"}),
        chart(
            "Flags that the first stage loses or adds",
            "percentunit",
            {"{{task}} {{result}}": errors},
            "As shares of all flags, estimated from the last six hours' audits.",
        ),
    ]


def shadow():
    apart = rate("shadow_comparisons_total", 'result=~".*_only"', by="task,result", over="30m")
    flagged = rate("shadow_comparisons_total", 'result!="neither"', by="task", over="30m")
    return [
        chart(
            "Posts drawn a second",
            "short",
            {"{{result}}": rate("shadow_posts_total", by="result")},
            "A shadow sheds posts under load, and fails them while it is down.",
        ),
        chart(
            "Flags of one model alone",
            "percentunit",
            {"{{task}} {{result}}": f"{apart} / on (task) group_left {flagged}"},
            "As shares of the posts that either flags, over 30 minutes.",
        ),
        chart("Score gap, p95", "none", {"{{task}}": quantile(0.95, "shadow_score_gap", "task")}),
    ]


def rows():
    verdicts = rate("verdicts_total")
    busy = rate("stage_seconds_sum", 'stage="engine"', by="instance")
    shares = {
        "skipped: {{reason}}": rate("skipped_verdicts_total", by="reason")
        + f" / ignoring (reason) group_left {verdicts}",
        "truncated": f"{rate('truncated_verdicts_total')} / {verdicts}",
    }
    troubles = {
        "dead: {{kind}}": rate("dead_letters_total", by="kind") + " > 0",
        "failed batches": rate("failed_batches_total"),
        "deleted unread": rate("deleted_offsets_total"),
        "group joins": rate("assignments_total"),
    }
    serving = {
        "{{task}} {{model}}": f"count by (task, model) ({series('model_info')})",
        "{{engine}} {{device}} {{precision}}": "count by (engine, device, precision) "
        f"({series('engine_info')})",
    }
    memory = {"{{instance}}": 'process_resident_memory_bytes{job="$job"}'}
    return {
        "Is it keeping up, and is it flagging sanely?": overview(),
        "Throughput": [
            chart(
                "Posts a second", "short", {"{{instance}}": rate("verdicts_total", by="instance")}
            ),
            chart("Tokens a second", "short", {"tokens": rate("batch_tokens_sum")}),
            chart("Engine utilisation", "percentunit", {"{{instance}}": busy}).max(1),
        ],
        "Latency": [
            chart("From post to verdict", "s", percentiles("verdict_latency_seconds"), span=12),
            chart(
                "By stage, p95",
                "s",
                {"{{stage}}": quantile(0.95, "stage_seconds", by="stage")},
                "One call handles a whole batch.",
                span=12,
            ),
        ],
        "Batches": [
            chart("Posts in a batch", "short", percentiles("batch_posts"), span=12),
            chart("Tokens in a batch", "short", percentiles("batch_tokens"), span=12),
        ],
        "Lag": [
            chart("Lag by partition", "short", {"{{partition}}": LAG}),
            chart("Oldest unjudged post", "s", {"{{instance}}": AGE}),
            chart("Paused partitions", "none", {"paused": f"sum({series('partition_paused')})"}),
        ],
        "Outcomes": [
            chart(
                "Records a second", "short", {"{{outcome}}": rate("records_total", by="outcome")}
            ),
            chart("Skipped and truncated", "percentunit", shares, "Shares of all verdicts."),
            chart("Troubles a second", "short", troubles),
        ],
        "Scores": [
            score_heatmap(),
            chart("Flag rate", "percentunit", {"{{task}}": flag_rate()}, span=6),
            chart(
                "Threshold",
                "none",
                {"{{task}}": f"max by (task) ({series('threshold')})"},
                span=6,
            ).max(1),
        ],
        "Cascade and repeats": shortcuts(),
        "Shadow": shadow(),
        "Workers": [
            chart("Workers by model and engine", "none", serving),
            chart("Memory", "bytes", memory),
            chart("GPU memory", "bytes", {"{{instance}}": series("gpu_memory_bytes")}),
        ],
    }


def variable(name, selector):
    return (
        dashboard.QueryVariable(name)
        .datasource(SOURCE)
        .query(f"label_values({selector}, {name})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
    )


def render():
    board = (
        dashboard.Dashboard("misinfo")
        .uid("misinfo")
        .time("now-1h", "now")
        .refresh("30s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(variable("job", "misinfo_ready"))
        .with_variable(variable("task", series("model_info")))
    )
    for title, panels in rows().items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel.datasource(SOURCE))
    built = board.build()
    for number, panel in enumerate(built.panels, 1):
        panel.id_val = number
    return JSONEncoder(sort_keys=True, indent=1).encode(built) + "\n"


if __name__ == "__main__":
    TARGET.write_text(render())
