"""Evaluation and calibration on labelled questions."""
