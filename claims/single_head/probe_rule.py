"""The accuracy that we ask of a learner that reads exact answers to two-token probes."""

# At high precision a fault costs tens of digits, so more room costs no power.
DIGITS_LOST = 10


def accuracy(impl):
    """The paper's Gaussian probes typically lose 1 to 4 digits.

    This leaves them 7 of float64's 16, which float32 arithmetic fails, and 4 of float32's 7.
    """
    return impl.by_type(1e-9, 1e-3)


def accuracy_when_wide(impl):
    """With thousands of probes, the worst one loses a digit more. float32 has none to spare."""
    return impl.by_type(1e-8, 3e-2)


def success_rate(impl):
    """Of first tries at d ≤ 4. A probe loses k more digits about once in 10^k times."""
    return impl.by_type(0.999, 0.95)
