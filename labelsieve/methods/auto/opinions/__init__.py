"""Second opinions: fallible votes from the file's columns or the judge. Begin with `model.py`."""
