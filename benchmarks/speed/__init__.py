"""Speed and memory, each as a ratio to something that is measured in the same run."""
