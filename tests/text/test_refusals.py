"""What a message refuses. The sentences are model-written and model-labelled; brackets mark the refusal."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dietlite.text.language import all_languages, guess_language
from dietlite.text.refusals import find_refusals
from dietlite.text.spelling import letters_of
from dietlite.text.tokenizer import tokenize

SENTENCES = {
    "en": """
[Don’t freeze my card], show it
[pls dont send the money]
[hi there do not set an alarm for 7:30]
[I really don't want you to order more]
[we no longer need the upgrade]
[I'm not interested in a loan]
[I am definitely not planning to move]
[my card must not be blocked]
[you'd better not touch my savings]
[I'd prefer you didn't call me]
[there's no reason to reset it]
[I never asked for a new card]
[under no circumstances close my account]
[please avoid charging my card]
[no jazz please]
[I never said add bread]
[nobody asked you to play jazz]
[I changed my mind about sending money]
[rather than pay my card] show my balance
[play anything but jazz]
I tried everything but it still fails
I was charged ten instead of five
do you know that you are not human
send me a Mastercard, instead of a Visa
[no more reminders]
[I don't need to know what my balance is]
[I don't want to know where it is]
[I don't want it anymore] cancel my order
[I don't need the room] cancel my booking
[I don't like it] and want my money back
[don't play jazz] just play rock
[I don't want a refund] where is my parcel
[not a bot] I want a human
[book a taxi. Actually, don't]
[of course not]
[that isn't correct]
[I am not happy]
[no thanks]
I did not get my invoice
I didn't receive the code
my card doesn't work
the payments don't show up
I can't pay
I'm not able to log in
I don't know my PIN
I don't recognise this charge
dont have my card with me
why not play some jazz
why don't you book a table
don't forget to water the plants
never mind when is breakfast
never got my parcel
if I don't want it can I return it
I shouldn't have been charged twice
no I want the other one
no problem, go ahead
not bad
it is not working
I won't be home tomorrow
no one is helping get me a human
cancel my order, I changed my mind
""",
    "fr": """
[je ne veux plus résilier]
[ne bloquez surtout pas ma carte]
[n'envoyez rien]
[je n'ai pas besoin d'une facture]
[je ne veux aucun virement]
[merci de ne pas m'appeler]
[il ne faut pas annuler]
[je veux pas payer]
[inutile de résilier]
[je n'en veux plus], annulez ma commande
[bien sûr que non]
[ce n'est pas correct]
[pas d'accord]
ma carte ne marche pas
ma carte ne passe plus
je n'ai pas reçu ma facture
je ne peux pas me connecter
pourquoi ne pas jouer du jazz
n'oubliez pas de m'appeler
je veux plus de données
pas de problème
""",
    "de": """
[ich möchte meinen Vertrag nicht kündigen]
[sperren Sie meine Karte nicht]
[überweise das Geld nicht]
[bitte keine Werbung schicken]
[nicht stornieren]
[ich brauche keine Rechnung]
[Sie sollen die Karte nicht sperren]
[auf keinen Fall kündigen]
[ich will das nicht], sondern eine Gutschrift
[natürlich nicht]
[das ist nicht richtig]
meine Karte funktioniert nicht
ich habe keine Rechnung bekommen
ich kann mich nicht anmelden
mein Paket kommt nicht
Rechnung nicht erhalten
warum nicht Jazz spielen
bitte helfen Sie mir ich kann nicht zahlen
kein Problem
""",
    "es": """
[no quiero cancelar mi pedido]
[no bloquees mi tarjeta]
[por favor no me envíen nada]
[ya no necesito la factura]
[no hace falta llamar]
[prefiero no pagar ahora]
[no pongas la alarma]
[no lo quiero] quiero un reembolso
[claro que no]
[no es correcto]
mi tarjeta no funciona
no puedo entrar
no me llega el código
no he recibido la factura
no aparece mi pago
por qué no pones música
""",
    "nl": "[blokkeer mijn kaart niet]\nik kan niet inloggen",
    "zh": "[不要冻结我的卡]\n我不能登录",
}
CASES = [(language, line) for language, lines in SENTENCES.items() for line in lines.strip().splitlines()]


@pytest.mark.parametrize(("language", "marked"), CASES)
def test_a_refusal_is_found_and_a_complaint_or_a_request_is_none(language, marked):
    text = re.sub(r"[\[\]]", "", marked)
    refusals, _ = find_refusals(text, tokenize(text), language)
    assert [text[one.start : one.end] for one in refusals] == re.findall(r"\[(.*?)\]", marked)


def test_a_message_is_read_in_its_own_language_if_it_shows_one():
    text = "je ne veux pas de carte"
    refusals, language = find_refusals(text, tokenize(text), "en")
    assert (language.code, [one.affirmed for one in refusals]) == ("fr", ["je veux de carte"])
    assert guess_language(["no"], default="pt").code == "pt"


@given(
    st.lists(
        st.sampled_from(["don't", "not", "no", "nicht", "ne", "pas", "I", "want", "so", "it", ",", "'", "不", "\u0301"])
    )
)
def test_refusals_lie_in_order_within_any_text(words):
    text = " ".join(words)
    for language in SENTENCES:
        edges = [edge for one in find_refusals(text, tokenize(text), language)[0] for edge in (one.start, one.end)]
        assert edges == sorted(edges)


def test_the_languages_words_are_written_as_they_are_looked_up():
    for language in all_languages().values():
        for key in ("stop_words", "non_answers", "courtesy", "negators", "undoing", "not_reversed"):
            assert {word for word in language.words(key) if letters_of(word) != word} == set(), language.code
