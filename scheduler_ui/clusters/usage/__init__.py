"""How much each queue uses, now and over time."""
