"""The judge: a language model behind an OpenAI-compatible server. Begin with `judge.py`."""
