"""The results.json that is shared with Mangekyo: its format, its safe keeping, and questions put to it."""
