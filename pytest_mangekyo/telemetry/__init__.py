"""What a card reports of itself: clocks, heat and power. It is only ever read."""
