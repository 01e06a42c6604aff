"""Making a corridor from files of limits that the user names."""
