"""Fine-tuning: the model, its batches and the one training loop. These modules load torch."""
