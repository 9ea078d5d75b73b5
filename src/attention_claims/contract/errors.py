"""The three ways in which a learner may decline to answer."""


class Refusal(Exception):
    """A learner has no answer that it can stand behind."""


class NotIdentifiable(Refusal):
    """The answers do not determine a model of the kind that was asked for."""


class PrecisionLost(Refusal):
    """Rounding or noise has used up the digits that the answer needs."""


class NotConverged(Refusal):
    """An iteration or a search stopped short of its goal."""


REFUSALS = tuple(kind.__name__ for kind in (NotIdentifiable, PrecisionLost, NotConverged))
