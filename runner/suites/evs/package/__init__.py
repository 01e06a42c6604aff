"""3GPP's vector package: its scripts, its cases and its file formats."""
