"""What the device fixtures hand to a test. Here a lack that a lower layer raises becomes a skip."""
