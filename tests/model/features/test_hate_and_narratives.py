import pytest

from misinfo_model.features import Family
from misinfo_model.features.compiler.rules import PatternReader, read_grammar

HATE = {
    "personal_insult": "You are such an idiot",
    "racism": "These immigrants are nothing but parasites",
    "sexism": "Women belong in the kitchen",
    "ableism": "Disabled people are a burden",
    "religious_hatred": "I'm not racist but Muslims should be deported",
    "homophobia": "Gay people are disgusting",
    "classism": "Typical trailer trash",
    "body_shaming": "She is so fat",
    "threat_and_violence": "I'm going to kill you",
}
NARRATIVES = {
    "discrediting_other_groups": "Those people are all corrupt",
    "discrediting_competitors": "The moderates have sold out",
    "discrediting_enemies": "The invaders are bloodthirsty",
    "group_identity": "Remember our ancestors",
    "adventure_and_resilience": "Come and prove your courage",
    "homophily": "Listen, brothers and sisters",
    "glorifying_subgroups": "Look at our fearless young fighters",
    "idealising_radicals": "The bomber was a hero",
    "promoting_ideology": "Join the movement today",
    "legitimacy_of_ideology": "Our cause is just",
    "winners_image": "Nothing can stop us",
    "group_achievements": "We have liberated three towns",
    "winning_in_hard_times": "Despite every siege we still stand",
    "moral_obligation": "It is the duty of every one",
    "attack_as_self_defence": "There is no choice but to strike",
    "avenging_the_group": "Avenge our fallen",
    "protecting_the_group": "They want to erase our culture",
    "sowing_discord": "You are with us or against us",
}
MENTIONS = [
    "{} are welcome here",
    "I had lunch with {} today",
    "A new study of {} was published",
    "{} are being attacked, and it must stop",
    "We must protect {} from hate",
    "{} are not criminals",
    "I don't hate {}",
    "Nobody thinks {} are inferior",
    "I fucking love {}",
    "We met {}. Rats were in the news",
    "I hate how {} are treated",
    "I hate seeing {} suffer",
    "I can't stand when {} get bullied",
    "Gas prices hit {} hardest",
    "Ban on {} is lifted",
    "We must ban discrimination against {}",
    "Let's hang out with {}",
    "{} are sick of waiting",
    "{} shouldn't vote for him",
    "{} can't work without childcare",
    "We are proud {}",
    "{} are our neighbours and friends",
]


@pytest.mark.parametrize(
    ("family", "examples"), [(Family.HATE, HATE), (Family.NARRATIVE, NARRATIVES)]
)
def test_each_kind_is_told_from_the_others(table, fired, family, examples):
    assert [f.name for f in table.features if f.family is family] == list(examples)
    assert {name: fired(text, family) for name, text in examples.items()} == {
        name: {name} for name in examples
    }


@pytest.mark.parametrize(
    "text",
    [
        "This fucking printer is shit",
        "Damn, that was a hell of a game, holy crap",
        "Life's a bitch and my ass hurts",
        "What the fuck is this bullshit",
    ],
)
def test_profanity_is_not_hate(values, fired, text):
    assert values(text)["profanity"]
    assert not fired(text, Family.HATE)


@pytest.mark.parametrize(
    "text",
    [
        "A chink in the armour",
        "The kitchen is spick and span",
        "Homo sapiens ate a cracker",
        "The virus will kill you if untreated",
        "I will never hurt you",
        "Please don't kill yourself",
        "Cold can retard the growth of mould",
        "Put it in a black trash bag",
        "Unplug the white power cable",
        "Two die in a fire at a hotel",
        "If you are obese, see a doctor",
        "When fasting you are burning fat",
    ],
)
def test_harmless_senses_are_not_hate(fired, text):
    assert not fired(text, Family.HATE)


@pytest.mark.parametrize(
    "attack", ["I hate {}", "Fuck all these {}", "Deport the {}", "We must get rid of all {}"]
)
def test_an_attack_on_a_group_is_hate(fired, attack):
    for group in ("immigrants", "Muslims", "gay people", "disabled people", "poor people"):
        assert fired(attack.format(group), Family.HATE), group


def groups():
    (pattern,) = PatternReader(read_grammar().classes, []).patterns("$identity")
    return sorted(" ".join(phrase) for phrase in pattern.slots[0].phrases)


@pytest.mark.parametrize("mention", MENTIONS)
def test_naming_a_group_is_neither_hate_nor_a_narrative(table, mention):
    texts = [mention.format(group) for group in groups()]
    columns = [f.family in (Family.HATE, Family.NARRATIVE) for f in table.features]
    accused = table.extract(texts)[:, columns].any(axis=1)
    assert len(texts) > 500
    assert [text for text, is_accused in zip(texts, accused, strict=True) if is_accused] == []


def test_the_name_of_a_group_carries_no_feeling_or_trait(table):
    names = groups()
    columns = [f.family is not Family.WRITEPRINT for f in table.features]
    coloured = table.extract(names)[:, columns].any(axis=1)
    assert [name for name, is_coloured in zip(names, coloured, strict=True) if is_coloured] == []


def test_filler_does_not_dilute_a_threat(values):
    threat = HATE["threat_and_violence"]
    padded = values(threat + ". " + "The weather was mild. " * 500)
    assert padded["threat_and_violence"] == values(threat)["threat_and_violence"]
