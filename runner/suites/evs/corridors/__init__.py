"""The SNR and MLD corridors: their folder, and making them from reference builds."""
