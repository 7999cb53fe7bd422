"""The numbers and addresses are made up, or are the published examples of their formats."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dietlite.text.masking import mask
from dietlite.text.tokenizer import tokenize

# What stands between « and » is hidden, and all else stays.
PRIVATE = """
my card is «4111 1111 1111 1111».
«4111111111111111»
«4111-1111-1111-1112» was declined
«3782 822463 10005» or «4111.1111.1111.1111» or «4111, 1111, 1111, 1111»
«4111  1111 - 1111 – 1111»
card«4111111111111111»please
«4111 1111 1111 1111 12/27 123»
«4111 1111 1111 1111» EUR
pay $50 «4111 1111 1111 1111»
«4111111111111111» $50
«4111 1111 1111 1111» 250 euros on 15.03.2024
«4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1»
«4111\u00a01111\u20091111\u200b1111»
«٤١١١ ١١١١ ١١١١ ١١١١» بطاقتي
«४१११-११११-११११-११११»
卡号«４１１１－１１１１－１１１１－１１１１»谢谢
«DE89 3704 0044 0532 0130 00» from me
to «de89370400440532013000» 500 EUR today
«GB29 NWBK 6016 1331 9268 19» then stop
«gb29-nwbk-6016-1331-9268-19»
«FR14 2004 1010 0505 0001 3M02 606», merci
«IT60 X054 2811 1010 0000 0123 456»
«MT84 MALT 0110 0001 2345 MTLC AST0 01S»
IBAN:«NL91ABNA0417164300».
«NO93 8601 1117 947» 20 €
«BE68 5390 0754 7034» EUR
DE «89 3704 0044 0532 0130 00»
write to «jo.smith+bank@mail.example.co.uk».
<«Jo_O'Neil99@Example.org»>, thanks
«josé@exämple.fr» or «иван@пример.рф»
我的邮箱是«jo@example.com»谢谢
«jo＠example.jp»です
«jo @ example.com» and «jo(at)example[dot]com»
it's «jo dot smith at example dot com» ok
«jo at gmail.com» or «jo@gmail»
«12345@163.com»
https://example.org/?to=«jo@example.org»&x=1
call «555-1234» at 10:30
«(212) 555-0187» 5pm
«+1 (212) 555-0187» 3rd of May
«212.555.0187»
$50 «212 555 0187»
«+44 (0)20 7946 0958» 2024-03-15
«06.12.34.56.78» or «06-12-24-56-78» or «06 12 03 20 24»
«+33 6 12 34 56 78» à 14h30
«030/1234567» oder «0171 / 234 56 78» am Montag
«612 345 678» o «612.345.678»
«8 (3452) 12-03-24»
«+91 98765 43210» or «9876543210» or «91234567»
«+1 234 567»
«090ー1234ー5678»
\u202a«+1 212‑555‑0187»\u202c
«۰۹۱۲ ۳۴۵ ۶۷۸۹»
«2125551000»
""".strip().split("\n")

HARMLESS = """
2024-03-15, 15.03.2024, 3/15/2024, 15-03-2024, 15 03 2024 or 20240315
2024-03-15T09:00:00.000+01:00
15/03/2024 14:30 - 16/03/2024 09:15
12.03.2024-15.03.2024
on March 15 2024 10 am, or 12-15 2024
from 10/15 - 10/20, 10.30-11.45, 0900-1700 or 2019-2023
in 2021 2022 2023
03/2024 - 05/2024
١٥/٠٣/٢٠٢٤
$1,250,000.50 or 1.250.000,50 € or 12 345 678 euros or CHF 1'234'567
send 1234567 dollars, €12345678, 1234567.89 or Rs 12,34,567
transfer 2500000, 1 250 000 or 125.000.000
between 1000-2000 or $1234-5678
500 2024-03-15
order 123456 of 2 at 48.858370
flight BA12 from gate 14 at 1030
see you @ 5.30, 2@3.50 or tomorrow@noon, @jo
look at example.com
""".strip().split("\n")


@pytest.mark.parametrize("marked", PRIVATE + HARMLESS)
def test_what_is_private_is_hidden_and_the_rest_stays(marked):
    def hidden(match):
        zeros = re.sub(r"\d", lambda digit: chr(ord(digit[0]) - int(digit[0])), match[1])
        return re.sub(r"[^\W\d_ー]", lambda letter: "X" if letter[0].isupper() else "x", zeros)

    assert mask(re.sub("[«»]", "", marked)) == re.sub("«(.*?)»", hidden, marked)


def test_a_stand_in_has_the_same_shape_and_tokens():
    text = "Jo.Li7@example.org, GB29 NWBK 6016 1331 9268 19, +1 (212) 555-0187"
    assert mask(text) == "Xx.Xx0@xxxxxxx.xxx, XX00 XXXX 0000 0000 0000 00, +0 (000) 000-0000"
    assert [token.end for token in tokenize(mask(text))] == [token.end for token in tokenize(text)]


@given(st.text(st.sampled_from("0123456789٤ -.,@aB€ß\ud800ﬁ½")) | st.text())
def test_any_text_keeps_its_length(text):
    assert len(mask(text)) == len(text)


@given(st.from_regex(r"[1-9]{4}([ -]?)[1-9]{4}\1[1-9]{4}\1[1-9]{4}", fullmatch=True), st.sampled_from(HARMLESS))
def test_no_digit_of_a_card_is_left_beside_dates_and_amounts(card, beside):
    stand_in = re.sub(r"\d", "0", card)
    assert mask(f"{card} {beside}").startswith(stand_in)
    assert mask(f"{beside} {card}").endswith(stand_in)
