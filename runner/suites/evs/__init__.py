"""EVS conformance: 3GPP TS 26.444 clause 7 and annex B."""
