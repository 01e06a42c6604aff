"""What a run stores: the record, the journal, plot data and the run folder."""
