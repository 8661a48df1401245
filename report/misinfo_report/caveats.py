"""What a reader must know about the labels before trusting the figures."""

from misinfo_report.coverage import Reach
from misinfo_report.scored import Scored
from misinfo_report.survey import Survey

_REMEDY = "Draw posts to label with: misinfo-stream replay --audit-sample 300 FILE.csv"


def why_withheld(scored: Scored) -> str | None:
    labelling = scored.labelling
    if scored.reach == Reach.ALL or not labelling.labelled.any():
        return None
    lost = "Recall and all that rests on it are withheld"
    if scored.reach == Reach.NONE:
        lost = "Precision, recall and all that rests on them are withheld"
    if labelling.is_audit and not labelling.is_whole_audit:
        return (
            f"{lost}: part of the audit sample has no label, or no post here. "
            "Label its first rows, and use the archive that it was drawn from."
        )
    if not labelling.is_only(scored.flagged):
        return f"{lost}: the labelled posts score unlike the rest, so are no random draw. {_REMEDY}"
    if scored.reach == Reach.NONE:
        return f"{lost}: only flags are labelled, and no random draw of those. {_REMEDY}"
    return f"{lost}: only flagged posts are labelled, and misses lie among the rest. {_REMEDY}"


def caveats(survey: Survey, scored: Scored) -> list[str]:
    labelling, book, lines = scored.labelling, survey.book, []
    if labelling.weights is not None:
        lines.append(
            f"The figures are weighted: {len(labelling.weights):,} labelled posts stand for "
            f"{labelling.weights.sum():,.0f}."
            + (" Counts of posts and flags are the sample's own." * labelling.is_only_a_sample)
        )
    if scored.reach != Reach.NONE and not labelling.is_audit:
        wanted = scored.flagged if scored.reach == Reach.FLAGS else True
        if (wanted & ~labelling.labelled).any():
            what = "flags" if scored.reach == Reach.FLAGS else "posts"
            lines.append(
                f"Only some {what} are labelled. Their scores are spread like the others', so the "
                "figures take them for a random draw, and hold only if they were one."
            )
    if unknown := survey.unknown_labels:
        lines.append(
            f"{unknown.total():,} posts count as unlabelled, since the model does not know their "
            f"label ({', '.join(map(repr, unknown))}): "
            f"it knows {', '.join(map(repr, survey.task.labels))}."
        )
    if book and survey.join:
        counts = {
            "have no label": book.blank,
            "match no post's id": survey.join.unmatched,
            "repeat an id, and replace its earlier label": book.repeated,
        }
        lines += [f"In {book.file}, {n:,} rows {what}." for what, n in counts.items() if n]
    for column in survey.columns:
        if not column.shares_labels and labelling.labelled.any():
            lines.append(f"{column.task.name} has other labels, so it is not measured on these.")
        if column.task.is_example:
            lines.append(f"{column.task.name} was trained on the bundled, invented example.")
    return lines
