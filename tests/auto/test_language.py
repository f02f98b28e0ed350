import pytest

from labelsieve.models.language import ENGLISH_MODEL, MULTILINGUAL_MODEL, default_model

ENGLISH = {
    "questions": "Where is my parcel?; Why was I charged twice?; The café in Zürich was shut.",
    "keywords": "wireless mouse black; garden hose; yoga mat; laptop stand; running shoes",
    "medical terms": "otitis media; angina pectoris; diabetes mellitus; atrial fibrillation; "
    "tinea pedis; acute pancreatitis; renal failure; amoxicillin 500 mg; asthma; lupus",
    "tweets": "omg sooo tired 😭😭 #lunes; @ana_m lol thx ❤️; best day ever!!! http://t.co/x9zq",
    "ids": "SKU-20931; ERR_00F3; 9f86d081884c7d65; 4XM-b",
    "emoji": "😂😂; ❤️; 👍🔥; …",
    "nothing": " ; ",
}
FOREIGN = {
    "German": "Drucker kaputt; Lieferung fehlt; Konto gesperrt; Ware defekt; Bitte anrufen",
    "Italian": "Stampante rotta; Pacco smarrito; Conto bloccato; Rimborso mancante",
    "Dutch": "Pakket kwijt; Wachtwoord vergeten; Verkeerde factuur; Bestelling te laat",
    "Indonesian": "Saya tidak bisa masuk; Paket belum sampai; Tagihan salah",
    "Chinese": "我的包裹在哪里; 订单123还没到; 退款",
    "Hindi": "मेरा पार्सल कहाँ है; पैसे वापस चाहिए",
    "one of each": "Colis jamais reçu; Siparişim nerede; Nie mogę się zalogować; أين طلبي; "
    "Tilaus on myöhässä; 荷物が届かない; Mật khẩu bị sai; Var är mitt paket",
}


def rows(texts, count):
    texts = texts.split("; ")
    return [(texts[row % len(texts)],) for row in range(count)]


@pytest.mark.parametrize("texts", ENGLISH.values(), ids=ENGLISH)
def test_short_or_odd_english_keeps_the_english_encoder(texts):
    assert default_model(rows(texts, 40)) == ENGLISH_MODEL


@pytest.mark.parametrize("texts", FOREIGN.values(), ids=FOREIGN)
def test_short_foreign_texts_get_the_multilingual_encoder(texts):
    assert default_model(rows(texts, 40)) == MULTILINGUAL_MODEL


def test_one_foreign_side_of_a_pair_is_enough():
    assert default_model([("Где моя посылка?", "Where is my parcel?")]) == MULTILINGUAL_MODEL


@pytest.mark.parametrize(("foreign", "model"), [(15, ENGLISH_MODEL), (25, MULTILINGUAL_MODEL)])
def test_a_mixed_file_goes_by_whether_over_a_fifth_is_foreign(foreign, model):
    german = "Ich kann mich nicht anmelden; Wo bleibt mein Paket?; Die Rechnung stimmt nicht"
    texts = rows(ENGLISH["questions"], 100 - foreign) + rows(german, foreign)
    assert default_model(texts) == model


def test_a_large_file_is_sampled_throughout():
    texts = rows(ENGLISH["questions"], 3000) + rows(FOREIGN["Italian"], 3000)
    assert default_model(texts) == MULTILINGUAL_MODEL
    assert default_model([]) == ENGLISH_MODEL
