"""Files, and the small records that pipetree keeps beside its tables."""
