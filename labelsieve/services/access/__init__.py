"""Who may call, and which datasets and jobs they may see."""
