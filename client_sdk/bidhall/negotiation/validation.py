"""Validation of a negotiator's action, shared by the client and the referee."""

from collections.abc import Collection, Mapping
from operator import getitem

from bidhall.errors import ActionError, brief, suggest_name
from bidhall.messages import Messages
from bidhall.negotiation.messages import Accept, Action, Offer, Outcome, Result, Setup, Turn, WalkAway

_MAX_SUGGESTED_NAMES = 12
"""The maximum number of valid names that an error message lists."""


class NegotiationMessages(Messages[Setup, Turn, Action, Result]):
    game = "negotiation"
    setup, turn, action, result = Setup, Turn, Action, Result
    after_miss = "that counts as walking away"
    starter = "bidhall.negotiation.starter"

    def check(self, action: object, setup: Setup, turn: Turn) -> Action:
        if isinstance(action, Offer):
            outcome = action.outcome
            if type(outcome) is tuple and len(outcome) == len(setup.issues):  # the fast path
                try:
                    return Offer(tuple(map(getitem, setup._canonical_values, outcome)))
                except (KeyError, TypeError):
                    pass
            return Offer(_validate_outcome(outcome, setup))
        if isinstance(action, Accept):
            if turn.offer is None:
                raise ActionError("there is no offer to accept yet")
            return Accept()
        if isinstance(action, WalkAway):
            return WalkAway()
        if action is Accept or action is WalkAway:
            raise ActionError(f"act returned the class {action.__name__}; write {action.__name__}()")
        raise ActionError(f"act returned {brief(action)}, not Offer(outcome), Accept() or WalkAway()")


def _validate_outcome(outcome: object, setup: Setup) -> Outcome:
    """Convert any accepted form of `outcome` to a tuple, or raise an `ActionError` that gives the cause."""
    issue_names = [issue.name for issue in setup.issues]
    if isinstance(outcome, Mapping):
        for name in outcome:
            if name not in issue_names:
                raise ActionError(f"there is no issue {brief(name)}; {_format_suggestion(name, issue_names)}")
        for name in issue_names:
            if name not in outcome:
                raise ActionError("the offer has no value for this issue", name)
        outcome = [outcome[name] for name in issue_names]
    elif hasattr(outcome, "tolist"):
        outcome = outcome.tolist()
    if not isinstance(outcome, list | tuple):
        raise ActionError(f"the offer is {brief(outcome)}, not a tuple with a value for each issue")
    if len(outcome) != len(issue_names):
        raise ActionError(f"the offer has {len(outcome)} values for {len(issue_names)} issues")
    for name, valid_values, value in zip(issue_names, setup._canonical_values, outcome, strict=True):
        if not isinstance(value, str):
            example = brief(next(iter(valid_values)))
            raise ActionError(f"the value is {brief(value)}, not a string such as {example}", name)
        if value not in valid_values:
            suggestion = _format_suggestion(value, valid_values)
            raise ActionError(f"there is no value {brief(value)}; {suggestion}", name)
    return tuple(map(getitem, setup._canonical_values, outcome))


def _format_suggestion(name: object, valid_names: Collection[str]) -> str:
    return suggest_name(name, valid_names) if len(valid_names) <= _MAX_SUGGESTED_NAMES else "see setup.issues"
