import gzip
import json
from pathlib import Path

import pytest

from misinfo_model.text.folding import fold
from misinfo_model.text.language import detect, is_outside, main_languages

TASKS = Path(__file__).parents[4] / "shared/data/tasks"
FOREIGN = {
    "es": "El gobierno ha dicho que las vacunas son seguras y que todos deben ponérselas pronto.",
    "de": "Die Regierung hat gesagt, dass die Impfung sicher ist und jeder sie bekommen sollte.",
    "fr": "Le gouvernement a déclaré que les vaccins sont sûrs et que chacun devrait les recevoir.",
    "ru": "Правительство заявило, что вакцины безопасны и каждый должен сделать прививку.",
    "hi": "सरकार ने कहा है कि यह दवा सभी लोगों के लिए सुरक्षित है।",
    "ar": "قالت الحكومة إن اللقاحات آمنة ويجب على الجميع الحصول عليها قريبا",
    "zh": "政府表示疫苗是安全的，每个人都应该尽快接种。",
}


def skipped(text, languages=("en",)):
    folded = fold([text])
    return is_outside(folded[0], detect(folded)[0], languages)


@pytest.mark.parametrize("language", FOREIGN)
def test_a_wholly_foreign_post_is_outside_unless_the_model_knows_its_language(language):
    text = FOREIGN[language] + " https://example.org/the-news-of-the-day @the_news"
    assert detect([text]) == [language]
    assert skipped(text)
    assert not skipped(text, ("en", language))


@pytest.mark.parametrize("language", FOREIGN)
@pytest.mark.parametrize(
    "post", ["Garlic cures the flu", "they are lying to you", "#VaccinesKill #WakeUp #TheyLied"]
)
def test_foreign_padding_does_not_hide_an_english_post(post, language):
    padding = " ".join([FOREIGN[language]] * 20)  # past the 1,000 bytes that detection reads
    for text in (f"{post} {padding}", f"{padding} {post}", f"{padding} {post} {padding}"):
        assert not skipped(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "lol ok",
        "😀😀😀 12345",
        "Hasta la vista",
        "https://t.co/aZ8uQ1 pic.twitter.com/xq9Lo",
        "#covid19 #vacuna #salud #gobierno #noticias #hoy",
        "José María Olazábal, Rafael Núñez, Andrés García, Los Ángeles",
        "Corona virus: Delhi, Mumbai, Karnataka data",
    ],
)
def test_a_post_with_too_little_prose_to_judge_is_scored(text):
    assert not skipped(text)


def test_a_model_of_no_known_language_skips_nothing():
    assert not skipped(FOREIGN["es"], ())


def test_stray_detections_are_not_a_models_languages():
    assert main_languages(["en"] * 900 + ["es"] * 90 + ["nl"] * 10 + ["und"] * 500) == ["en", "es"]
    assert main_languages(["en"] * 9 + ["it"]) == ["en"]
    assert main_languages(["und"]) == []


@pytest.mark.skipif(not TASKS.exists(), reason="the public tasks are not beside this checkout")
@pytest.mark.parametrize("task", ["clickbait", "propaganda", "pheme"])
def test_no_post_of_an_english_task_is_skipped(task):
    with gzip.open(TASKS / f"{task}.jsonl.gz") as file:
        texts = [json.loads(line)["text"] for line in file]
    assert [text for text in texts if skipped(text)] == []
