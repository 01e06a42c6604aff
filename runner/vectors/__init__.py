"""What a suite of test vectors needs, whatever its codec."""
