"""What the tests in real pods share."""
