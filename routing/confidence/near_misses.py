"""Lowers the confidence of matches that may be near misses, which fitted weights overrate on unseen knowledge."""

from math import log1p

from routing.confidence.weights import FeatureValues

_OPPOSITE_FACTOR = 0.3
_REFUSAL_FACTOR = 0.4
_MAX_UNDAMPED_PROBABILITY = 0.6
_MIN_SYNONYM_SIMILARITY = 0.93
_MIN_PARAPHRASE_SIMILARITY = 0.8
_MIN_TRANSLATION_SIMILARITY = 0.9
_MAX_COMPETITOR_SHARE = 0.05
_MAX_UNMATCHED_TERMS = 1


def discount_near_miss(probability: float, shortlist_name: str, features: FeatureValues) -> float:
    if features["opposite"]:
        return probability * _OPPOSITE_FACTOR
    if features.get("refused"):
        return probability * _REFUSAL_FACTOR
    is_uncertain = _is_uncertain_passage if shortlist_name.endswith("document") else _is_uncertain_entry
    return damp_probability(probability) if is_uncertain(shortlist_name, features) else probability


def damp_probability(probability: float) -> float:
    """Compress high probabilities to at most 0.8, under the default threshold. Their order is preserved."""
    return min(probability, (probability + _MAX_UNDAMPED_PROBABILITY) / 2)


def _is_uncertain_entry(shortlist_name: str, features: FeatureValues) -> bool:
    similarity = features["max_message_similarity"]
    if shortlist_name.startswith("cross-language"):
        # Words cannot be compared across languages, so a substitution would go unnoticed.
        return similarity < _MIN_TRANSLATION_SIMILARITY
    if features["substituted"] and similarity < _MIN_SYNONYM_SIMILARITY:
        return True
    # A few phrasings do not show how far an entry's topic extends.
    has_few_phrasings = not shortlist_name.endswith("many phrasings")
    return has_few_phrasings and similarity < _MIN_PARAPHRASE_SIMILARITY and features["unmatched_terms"] > 0


def _is_uncertain_passage(shortlist_name: str, features: FeatureValues) -> bool:
    if features["substituted"] or features["competitor_share"] > _MAX_COMPETITOR_SHARE:
        return True
    # Only English terms are content words: other languages have no stop words, or are split into n-grams.
    return shortlist_name.startswith("english") and features["unmatched_terms"] > log1p(_MAX_UNMATCHED_TERMS + 0.5)
