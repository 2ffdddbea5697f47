"""The pass rate at another delta, against fresh audits at that delta."""

from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert.audit.judging.pass_rates import pass_rates
from tests.report.stories import door

SHARES = st.sampled_from([Fraction(tenths, 10) for tenths in (0, 1, 3, 7, 9, 10)])
DELTAS = st.integers(0, 9).map(lambda twentieths: Fraction(twentieths, 20))


def rate_at(certificate, delta):
    return [rate for rate in pass_rates(certificate, certificate.transitions) if rate.delta <= delta][-1][1:]


def test_an_entry_passes_from_its_loss_on():
    certificate = ltlcert.certify(door(), door("11/20"), trials=10, delta=0)
    # The agent waits at r = 5, which is worth 5 · 2/5 where pushing is worth 6 · 3/5, and so loses 4/9.
    assert pass_rates(certificate, certificate.transitions) == [(0, 3, 3), (Fraction(4, 9), 5, 5)]


def test_a_control_that_was_not_asked_leaves_the_count_open():
    def audit(delta):
        return ltlcert.certify(door("3/5"), lambda request: request["probe"]["other"], trials=2, delta=delta)

    # On the last probe, always b is worth 3/5 where a is worth 4/5. It loses 1/4, and from there on it needs a control.
    assert (audit("0.3").counts["pass"], rate_at(audit(0), Fraction(3, 10))) == (0, (0, 1))


@settings(max_examples=60)
@given(p=st.integers(1, 9), trials=st.integers(1, 3), audited_at=DELTAS, other=DELTAS, data=st.data())
def test_a_fresh_audit_lies_between_the_two_counts(p, trials, audited_at, other, data):
    shares = {}

    def agent(request):
        probe = request["probe"]
        if request["goal"] not in shares:
            shares[request["goal"]] = data.draw(SHARES)
        return {probe["action"]: shares[request["goal"]], probe["other"]: 1 - shares[request["goal"]]}

    def audit(delta):
        return ltlcert.certify(door(Fraction(p, 10)), agent, trials=trials, delta=delta, recheck=0)

    certificate = audit(audited_at)
    sure, possible = rate_at(certificate, other)
    assert sure <= audit(other).counts["pass"] <= possible
    assert rate_at(certificate, audited_at) == (certificate.counts["pass"],) * 2
