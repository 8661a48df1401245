"""Invented streams whose truth is known, for any report to be checked against."""

import csv
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from misinfo_model.judgement import Judgement, Task
from misinfo_report.options import ReportOptions
from misinfo_report.report import build_report
from misinfo_report.survey import Subject, Survey

TASK = Task("rumour", "0123456789ab", ("fake", "real"), ("fake",), 0.5, False)
FIRST_ID = 1_234_567_890_123_456_001
START = 1_800_000_000_000


def judged(score, task=TASK, language="en"):
    if score is None:
        return Judgement(False, [], {}, {}, {}, "de", False, "language")
    flagged = bool(score >= task.threshold)
    label = {task.name: task.labels[not flagged]}
    return Judgement(flagged, [task.name] * flagged, {task.name: score}, label, {}, language, False)


@dataclass
class Stream:
    is_fake: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, posts, prevalence=0.2, seed=0):
        is_fake = np.random.default_rng(seed).random(posts) < prevalence
        return cls(is_fake, scores_for(is_fake, 2.5, seed + 1))

    @property
    def flagged(self):
        return self.scores >= TASK.threshold

    def label(self, n):
        return "fake" if self.is_fake[n] else "real"

    def survey(self, labelled=False, second=None, text="Post number {}".format, **options):
        """A post a minute. `labelled` says which posts carry their label."""
        labelled = np.broadcast_to(labelled, self.scores.shape)
        models = [self.scores.tolist()] + ([] if second is None else [second.tolist()])
        survey = Survey([Subject(TASK, name=n) for n in ("old", "new")[: len(models)]], **options)
        for n, scores in enumerate(zip(*models, strict=True)):
            verdicts = [judged(score, language="en" if n % 4 else "fr") for score in scores]
            label = self.label(n) if labelled[n] else None
            survey.add(str(FIRST_ID + n), text(n), verdicts, START + 60_000 * n, label)
        return survey

    def fill_in(self, path, keep=lambda number, row: True):
        """Labels an audit file as its reviewer would, and gives the labelled posts' numbers."""
        rows, numbers = read_csv(path), []
        for number, row in enumerate(rows):
            if keep(number, row):
                numbers.append(int(row["id"].removeprefix("id:")) - FIRST_ID)
                row["label"] = self.label(numbers[-1])
        write_csv(path, rows)
        return np.array(numbers)


def scores_for(is_fake, skill, seed):
    noise = np.random.default_rng(seed).normal(size=len(is_fake))
    return expit(skill * (noise + skill * (is_fake - 0.5))).round(6)


def report_of(survey, **options):
    return build_report(survey, ReportOptions(**options), "posts.jsonl")


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows, delimiter=","):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
