"""Randomly initialised models small enough to train in a test. They are made offline."""

import string
from pathlib import Path

# Any other word is spelt out letter by letter.
WORDS = """
the a an is was are and or of to in on it this that my i you not very what who where how
good great fine nice bad awful poor dull film book meal room song game trip show
red green blue black white cat dog bird fish man woman child runs sleeps eats sings plays
"""
SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def tiny_encoder(folder: Path, family: str = "bert", layers: int = 2) -> Path:
    """Writes an encoder of the transformers model type `family` into `folder`, and returns it."""
    import torch
    from transformers import AutoConfig, AutoModel

    tokenizer = _tokenizer(segments=family == "bert")
    sizes = {"hidden_dim": 64} if family == "distilbert" else {"intermediate_size": 64}
    config = AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        max_position_embeddings=130,
        pad_token_id=0,
        type_vocab_size=2 if family == "bert" else 1,
        # At the usual 0.02, so narrow a model gives all texts nearly the same first-token state.
        initializer_range=0.1,
        **sizes,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def tiny_translator(folder: Path) -> Path:
    """Writes a sequence-to-sequence model into `folder`. What it generates is gibberish."""
    import torch
    from transformers import T5Config, T5ForConditionalGeneration

    tokenizer = _tokenizer(segments=False)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=5, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        T5ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _tokenizer(segments):
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    letters = string.ascii_lowercase + string.digits
    pieces = [*SPECIAL, *WORDS.split(), *letters, *string.punctuation]
    pieces += [f"##{letter}" for letter in letters]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        model_max_length=128,
        model_input_names=["input_ids", "attention_mask"] + ["token_type_ids"] * segments,
        pad_token="[PAD]",
        unk_token="[UNK]",
        cls_token="[CLS]",
        sep_token="[SEP]",
        mask_token="[MASK]",
    )
