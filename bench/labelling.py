"""Simulates the labelling loop: do 25 suggested labels do as well as 50 random ones?

Usage: python -m bench.labelling FOLDER [--backbone ID] [--rows N] [--draws N] [--keep FOLDER]

FOLDER holds the tasks as NAME.jsonl.gz. Each draw divides a task's sample into a pool and test
rows. Posts are chosen by the code of `suggest`, take their published labels, and are fitted by the
code of `fewshot`. Thinned, the pool has 5% positives, and so by weight do the test rows;
the fit then has `--unlabelled POOL --flag-rate 0.05`.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from misinfo_model.features.compiler import current_table
from misinfo_model.network.backbone import Backbone
from misinfo_model.records import read_labelled
from misinfo_model.terminal import progress_bars
from misinfo_model.text.identity import text_hashes
from misinfo_train.corpus import Corpus
from misinfo_train.deciding import Lesson, fit_decider
from misinfo_train.labels import MIN_PER_LABEL
from misinfo_train.recipes.learner import Material, Unlabelled
from misinfo_train.suggestion.choice import Interest, Space
from misinfo_train.suggestion.encoding import Encoding, few_shot_recipe, openings

# Positive labels, then negative ones. The strategy was chosen on the first set alone.
CHOSEN_ON = {
    "basil": (["contains-bias"], ["no-bias"]),
    "clickbait": (["clickbait"], ["no-clickbait"]),
    "constraint21": (["fake"], ["real"]),
    "covid_rumor": (["f"], ["t"]),
    "liar": (["false", "pants-fire"], ["true", "mostly-true"]),
    "pheme": (["false"], ["true"]),
    "pheme_rumour": (["rumour"], ["non-rumour"]),
}
OTHERS = {
    "buzzfeed": (["fake"], ["real"]),
    "covid_q1": (["yes"], ["no"]),
    "covid_q2": (["contains_false"], ["no_false"]),
    "politifact": (["fake"], ["real"]),
    "propaganda": (["has_propaganda"], ["no_propaganda"]),
}
POSITIVE = np.array([False, True])
RARE = 0.05
POOL_SHARE = 0.7
SMALLEST_POOL = 100
ROUNDS = (10, 5, 5, 5)


class Task:
    def __init__(self, path, labels, backbone, rows, keep):
        positive, negative = labels
        read = [row for row in read_labelled(path).rows if row.label in positive + negative]
        _, distinct = np.unique(text_hashes(row.text for row in read), return_index=True)
        sample = [read[n] for n in np.random.default_rng(0).permutation(np.sort(distinct))[:rows]]
        self.truth = np.array([row.label in positive for row in sample], np.int64)
        self.recipe, encoding = few_shot_recipe(backbone), Encoding.of_backbone(backbone)
        texts = openings([row.text for row in sample])
        corpus = Corpus.of(texts, encoding.tokenizer, current_table(), encoding.design.windows)
        with progress_bars() as progress:
            groups = np.arange(len(sample))
            self.material = Material(backbone, corpus, self.truth, groups, 2, 0, progress, keep)
            self.learner = self.recipe.learner(self.material)

    def can_train(self, rows):
        return np.bincount(self.truth[rows], minlength=2).min() >= MIN_PER_LABEL

    def model(self, rows):
        """Its scoring function and its threshold."""
        lesson = Lesson(training=rows, positive=POSITIVE, few_shot=True, folds=self.recipe.folds)
        decider = fit_decider(self.learner, self.material, lesson)

        def score(posts):
            return decider.calibration.probabilities(self.learner.logits(decider.fit, posts))[:, 1]

        return score, decider.threshold

    def model_at_flag_rate(self, rows, unlabelled):
        """Calibration keeps the order of the scores, so it changes none of these flags."""
        fit = self.learner.fit(rows, None, Unlabelled(unlabelled, POSITIVE))

        def score(posts):
            return np.diff(self.learner.logits(fit, posts))[:, 0]

        return score, np.quantile(score(unlabelled), 1 - RARE)


@dataclass
class Draw:
    task: Task
    pool: np.ndarray
    test: np.ndarray
    is_thinned: bool

    @classmethod
    def of(cls, task, seed, is_thinned):
        order = np.random.default_rng(seed).permutation(len(task.truth))
        pool, test = np.split(order, [round(POOL_SHARE * len(order))])
        if is_thinned:
            positives = pool[task.truth[pool] == 1]
            surplus = positives[round((len(pool) - len(positives)) * RARE / (1 - RARE)) :]
            pool, test = pool[~np.isin(pool, surplus)], np.append(test, surplus)
            pool = np.random.default_rng(seed).permutation(pool)
        return cls(task, pool, test, is_thinned)

    def suggested(self, space, rounds, with_model=False):
        """A model can be used from the round in which there are labels enough to train one."""
        truth, labelled = self.task.truth[self.pool], np.empty(0, np.int64)
        for count in rounds:
            if with_model and self.task.can_train(self.pool[labelled]):
                score, threshold = self.task.model(self.pool[labelled])
                counts = np.bincount(truth[labelled])
                interest = Interest.of_scores(score(self.pool), threshold, counts)
            else:
                interest = space.interest(labelled, truth[labelled])
            free = np.setdiff1d(np.arange(len(truth)), labelled)
            labelled = np.append(labelled, space.choose(count, free, labelled, interest))
        return self.pool[labelled]

    def figures(self, rows):
        """Macro-F1, AUC, positives found and whether it trains. No model flags nothing."""
        truth = self.task.truth[self.test] == 1
        weights = np.ones(len(truth))
        if self.is_thinned:
            weights = np.where(truth, RARE / truth.sum(), (1 - RARE) / (~truth).sum())
        flagged, auc = np.zeros_like(truth), 0.5
        if trains := self.task.can_train(rows):
            if self.is_thinned:
                score, threshold = self.task.model_at_flag_rate(rows, self.pool)
            else:
                score, threshold = self.task.model(rows)
            scores = score(self.test)
            flagged, auc = scores >= threshold, roc_auc_score(truth, scores)
        wrong = weights @ (flagged != truth)
        right = [weights @ (flagged & truth), weights @ (~flagged & ~truth)]
        macro_f1 = sum(each / (2 * each + wrong) for each in right)
        return 100 * macro_f1, 100 * auc, self.task.truth[rows].sum(), 100 * trains

    def arms(self):
        space = Space.of(self.task.learner.embeddings[self.pool])
        return {
            "25 random": self.pool[:25],
            "50 random": self.pool[:50],
            "25 in one sheet": self.suggested(space, [25]),
            "25 in rounds": self.suggested(space, ROUNDS),
            "25 in rounds, --model": self.suggested(space, ROUNDS, with_model=True),
        }


def report(title, found):
    """found: {task: {arm: [draws, figures]}}. The interval is of the draws, on these tasks."""
    arms = list(next(iter(found.values())))
    print(f"\n{title}: macro-F1\n| task | {' | '.join(arms)} |")
    for name, by_arm in found.items():
        print(f"| {name} | " + " | ".join(f"{np.mean(by_arm[a], 0)[0]:.1f}" for a in arms) + " |")
    print("| labels | macro-F1 | beside 50 random | AUC | positives | trains, % |")
    figures = {arm: np.array([by_arm[arm] for by_arm in found.values()]) for arm in arms}
    for arm in arms:
        gaps = (figures[arm] - figures["50 random"])[..., 0]  # [tasks, draws]
        margin = 1.96 * (gaps.var(1, ddof=1).mean() / gaps.size) ** 0.5
        f1, auc, positives, trains = figures[arm].mean((0, 1))
        cells = f"{f1:.1f} | {gaps.mean():+.1f} ± {margin:.1f} | {auc:.1f} | {positives:.1f}"
        print(f"| {arm} | {cells} | {trains:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backbone", default="distilbert/distilroberta-base")
    parser.add_argument("--rows", type=int, default=800, help="sampled from each task")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--keep", type=Path, help="a folder in which embeddings are cached")
    options = parser.parse_args()
    backbone = Backbone.resolve(options.backbone)
    for title, names in (("Tasks it was chosen on", CHOSEN_ON), ("Other tasks", OTHERS)):
        tasks = {
            name: Task(
                options.folder / f"{name}.jsonl.gz", labels, backbone, options.rows, options.keep
            )
            for name, labels in names.items()
        }
        for is_thinned in (False, True):
            found = defaultdict(lambda: defaultdict(list))
            for name, task in tasks.items():
                draws = [Draw.of(task, seed, is_thinned) for seed in range(options.draws)]
                if min(len(draw.pool) for draw in draws) < SMALLEST_POOL:
                    continue
                for draw in draws:
                    for arm, rows in draw.arms().items():
                        found[name][arm].append(draw.figures(rows))
            report(title + ", thinned" * is_thinned, found)


if __name__ == "__main__":
    main()
