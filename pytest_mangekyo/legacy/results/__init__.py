"""The results.json that is shared with gpu_benchmark: its format, its safe keeping, and questions put to it."""
