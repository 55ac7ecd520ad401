"""The results.json that is shared with Mangekyo. These gates need no GPU."""
