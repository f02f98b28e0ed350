from transformers import AutoTokenizer

from labelsieve.models.training.batches import tokenise


def test_every_one_of_several_texts_is_read_and_the_longest_is_cut(tiny_model):
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    rows = [("red", "cat " * 50, "good dog"), ("", "blue", "")]
    tokens = tokenise(tokenizer, rows, 10, lambda done: None)
    assert " ".join(tokenizer.convert_ids_to_tokens(tokens.ids.tolist())) == (
        "[CLS] red [SEP] cat cat cat [SEP] good dog [SEP] [CLS] [SEP] blue [SEP] [SEP]"
    )
    assert tokens.lengths.tolist() == [10, 5]
