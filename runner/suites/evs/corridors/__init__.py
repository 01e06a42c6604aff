"""The SNR and MLD corridors: how they are stored, made, imported and compared."""
