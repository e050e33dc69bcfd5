"""Malicious sensors: predict each sensor from its siblings, and keep a reputation from the errors."""

from troth.detectors.sensors.detector import Judgement, SensorDetector, Settings, Standing, split_clean
from troth.detectors.sensors.readings import Reading, read_readings

__all__ = ["Judgement", "Reading", "SensorDetector", "Settings", "Standing", "read_readings", "split_clean"]
