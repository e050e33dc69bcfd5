"""Inference from social links: hidden values, privacy audits, and base rates for newcomers."""

from troth.detectors.social.graph import Graph
from troth.detectors.social.hops import Society
from troth.detectors.social.inference import Inference, infer
from troth.detectors.social.privacy import Audit, audit
from troth.detectors.social.vouching import base_rates, record_base_rates

__all__ = ["Audit", "Graph", "Inference", "Society", "audit", "base_rates", "infer", "record_base_rates"]
