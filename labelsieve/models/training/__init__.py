"""Fine-tuning: the model, its batches and the one training loop. These modules load torch.

The loop imports no pydantic, so that `benchmarks.gpu` runs it wherever transformers does.
"""
