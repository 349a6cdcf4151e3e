"""Answer confidence: how it is computed and calibrated, and the threshold that it must reach."""
