"""The languages in which banners, footers, contact forms and out-of-office replies are recognized."""

from channels.email.parsing.languages import cs, da, de, en, es, fi, fr, it, ja, ko, nb, nl, pl, pt, ru, sv, tr, uk, zh

VOCABULARIES = tuple(
    module.VOCABULARY for module in (cs, da, de, en, es, fi, fr, it, ja, ko, nb, nl, pl, pt, ru, sv, tr, zh)
)
ABSENCE_PHRASES = {
    module.__name__.rpartition(".")[2]: module.ABSENCE_PHRASES
    for module in (cs, da, de, en, es, fi, fr, it, ja, ko, nb, nl, pl, pt, ru, sv, tr, uk, zh)
}
