"""What `two-step`, the noise layers and `baseline` share: their rows, and the run of epochs."""
