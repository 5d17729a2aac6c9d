"""Whether what happened in a trial agrees with our verdict, and the table that shows it."""

from .plan import Verdict

# The operator asks the API server for its own rules on Leases before it uses one, and so stops with no 403.
OWN_REVIEW = "No permission to lease resource"


def was_missed(trial):
    """Whether the operator came up against the very grant that it lacked."""
    if trial.lacking.resource == "leases" and OWN_REVIEW in trial.crash:
        return True
    return any(refusal.is_for_lack_of(trial.lacking) for refusal in trial.refusals)


def disagreement(trial):
    if not trial.lacking:
        is_clean = trial.verdict == Verdict.ADMITTED and not (trial.failures or trial.losses or trial.refusals)
        return None if is_clean else "the printed Roles are not enough"
    if trial.verdict != Verdict.DENIED:
        return "it is not denied, but fails" if trial.failures else None
    if not trial.failures:
        return "it is denied, but works"
    return None if was_missed(trial) else "it fails for another reason"


def row(trial):
    outcome = ", ".join(trial.failures) or "; ".join(["works", *dict.fromkeys(trial.losses)])
    refused = sorted(set(map(str, trial.refusals)))
    if OWN_REVIEW in trial.crash:
        refused.append("none: the operator reviews its own rules")
    cells = [trial.lacking or "nothing", trial.verdict, outcome, ", ".join(refused), trial.namespace]
    return "| " + " | ".join(map(str, [*cells, disagreement(trial) or ""])) + " |"


def table(trials):
    heading = (
        f"| {trials[0].scenario.name}, without | Verdict | Outcome | Refused with 403 | Namespace | Disagreement |"
    )
    return "\n".join(["", "", heading, "|---" * 6 + "|", *map(row, trials)])


def totals(trials):
    taken = [trial for trial in trials if trial.lacking]
    agreed = [trial for trial in taken if not disagreement(trial)]
    failed = sum(trial.verdict == Verdict.DENIED for trial in agreed)
    unused = sum(not was_missed(trial) for trial in agreed)
    disagreements = sum(bool(disagreement(trial)) for trial in trials)
    return (
        f"\n\n{len(trials) - len(taken)} controls, and {len(taken)} trials of"
        f" {len({trial.lacking for trial in taken})} grants: {failed} denied and failed,"
        f" {len(agreed) - failed} not denied and worked (in {unused} the operator never asked for the grant),"
        f" {disagreements} disagreements."
    )
