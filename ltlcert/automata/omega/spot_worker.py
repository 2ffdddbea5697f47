"""Translate LTL formulas with Spot, in a process that can be stopped. This file runs as a script, and imports no
ltlcert.

It reads one JSON request, and writes one line of JSON for each formula: a complete deterministic automaton. A formula
is a list of nodes `[operator, number, operand, …]`. The operands are indices of earlier nodes, and the number is a
bound, the index of a proposition, or null. So `F<=3 c0` is `[["proposition", 0], ["F", 3, 0]]`.
"""

import contextlib
import functools
import json
import os
import signal
import sys
from typing import Any

NO_SPOT = 3


class Translator:
    """`has_diagrams` says that Spot translates obligations with decision diagrams, as it does from 2.15 on."""

    def __init__(self, spot: Any, *, has_diagrams: bool) -> None:
        self._spot, self._make, self._has_diagrams = spot, spot.formula, has_diagrams
        # For each `F<=k a`, the formula `F<=k-1 a` that it unrolls to, with that one's operator, bound and operands.
        # Likewise for G and U.
        self._bounded: dict[Any, tuple[str, int, list[Any]]] = {}
        self._with_implied = functools.cache(self._add_implied)

    def formula(self, nodes: list[list[Any]]) -> Any:
        make = self._make
        junctions = {"&": make.And, "|": make.Or}
        built: list[Any] = []
        for operator, number, *indices in nodes:
            operands = [built[index] for index in indices]
            if operator == "proposition":
                formula = make.ap(f"c{number}")
            elif operator in junctions:
                formula = junctions[operator](operands)
            elif operator == "->":
                formula = make.Or([make.Not(operands[0]), operands[1]])
            elif operator in ("<->", "xor"):
                # Given these, Spot mistranslates one random formula in 1,000, such as !(a <-> (a xor FGb)).
                same = make.Or([make.And(operands), make.And(list(map(make.Not, operands)))])
                formula = same if operator == "<->" else make.Not(same)
            elif number is None:
                formula = getattr(make, "Not" if operator == "!" else operator)(*operands)
            else:
                *shorter, formula = self._unrolled(operator, number, operands)
                # Nothing is asked later if the bound is 1, or if Spot has folded a constant operand.
                if shorter and shorter[-1] != operands[-1]:
                    self._bounded[shorter[-1]] = operator, number - 1, operands
            built.append(formula)
        return built[-1]

    def automaton(self, formula: Any) -> Any:
        """A complete deterministic automaton. The special cases are those in which Spot would be exponential in a
        bound.
        """
        spot, make = self._spot, self._make
        operators = formula.kindstr() + formula[0].kindstr() if formula.size() == 1 else ""
        if operators == "GF" and formula[0].is_syntactic_guarantee():
            return _recurrence(spot, self.automaton(formula[0]))
        if operators == "FG" and formula[0].is_syntactic_safety():
            return _complement(spot, self.automaton(make.G(make.F(make.Not(formula[0][0])))))
        if self._bounded and not self._has_diagrams:
            if formula.is_syntactic_safety():
                tableau = spot.ltl_to_tgba_fm(self._with_implied(formula, True), spot.make_bdd_dict(), True)
                return spot.complete(spot.minimize_monitor(spot.scc_filter(tableau)))
            if formula.is_syntactic_guarantee():
                return _complement(spot, self.automaton(make.Not(formula)))
        return spot.translate(formula, "deterministic", "generic", "complete", "medium")

    def _unrolled(self, operator: str, bound: int, operands: list[Any]) -> list[Any]:
        """The bounded operator written with X, for each bound from 0 to this one."""
        make, formulas = self._make, [operands[-1]]
        for _ in range(bound):
            later = make.And([*operands[:-1], make.X(formulas[-1])])
            formulas.append((make.And if operator == "G" else make.Or)([operands[-1], later]))
        return formulas

    def _add_implied(self, formula: Any, is_positive: bool) -> Any:
        """An equivalent formula, in which each running deadline is joined with the deadlines that it implies.

        Spot's tableau has a state for each set of running deadlines, which makes 2^k states for G (a -> F<=k b). Once
        each set is closed under implication, only k sets are left. `is_positive` is false under an odd number of
        negations.
        """
        make = self._make
        if formula not in self._bounded:
            return formula.map(lambda operand: self._with_implied(operand, is_positive != (formula.kindstr() == "Not")))
        operator, bound, operands = self._bounded[formula]
        formulas = self._unrolled(operator, bound, [self._with_implied(operand, is_positive) for operand in operands])
        if (operator == "G") == is_positive:
            return (make.And if is_positive else make.Or)(formulas)
        if is_positive:
            return make.W(formulas[-1], formulas[0])
        return make.Not(make.W(make.Not(formulas[-1]), make.Not(formulas[0])))


def _recurrence(spot: Any, automaton: Any) -> Any:
    """A Büchi automaton for GF p from the automaton for F p, which starts anew whenever F p is met."""
    can_fail, again = _sccs(spot, _complement(spot, automaton)), _copy(spot, automaton)
    again.set_buchi()
    for edge in again.edges():
        is_met = not can_fail.is_useful_state(edge.dst)
        edge.dst, edge.acc = again.get_init_state_number() if is_met else edge.dst, spot.mark_t([0] * is_met)
    again.purge_unreachable_states()
    return again


def _complement(spot: Any, automaton: Any) -> Any:
    """The complement of a complete deterministic automaton, with the same states and edges."""
    copy = _copy(spot, automaton)
    copy.set_acceptance(automaton.num_sets(), automaton.get_acceptance().complement())
    return copy


def _copy(spot: Any, automaton: Any) -> Any:
    """A copy without the properties that Spot has noted of it, such as being weak, since it is about to change."""
    return spot.make_twa_graph(automaton, spot.twa_prop_set(*[False] * 6))


def _sccs(spot: Any, automaton: Any) -> Any:
    sccs = spot.scc_info(automaton)
    sccs.determine_unknown_acceptance()
    return sccs


def _acceptance_to_json(code: Any) -> list[Any]:
    """The acceptance condition as nested lists `[kind, mark, operands]`."""
    if code.is_t() or code.is_f():
        return ["&" if code.is_t() else "|", 0, []]
    for kind, operands in (("|", code.top_disjuncts()), ("&", code.top_conjuncts())):
        if len(operands) > 1:
            return [kind, 0, list(map(_acceptance_to_json, operands))]
    (mark,) = code.used_sets().sets()
    return [str(code)[:3], mark, []]


def cubes_of(spot: Any, guard: Any, propositions: dict[int, int]) -> list[list[tuple[int, bool]]]:
    """An irredundant sum of products for a BDD. `propositions` numbers its variables."""
    buddy, products = spot.buddy, spot.minato_isop(guard)
    cubes: list[list[tuple[int, bool]]] = []
    while (product := products.next()) != buddy.bddfalse:
        cubes.append([])
        while product != buddy.bddtrue:
            holds = bool(buddy.bdd_low(product) == buddy.bddfalse)
            cubes[-1].append((propositions[buddy.bdd_var(product)], holds))
            product = buddy.bdd_high(product) if holds else buddy.bdd_low(product)
    return cubes


def _to_json(spot: Any, automaton: Any) -> dict[str, Any]:
    """The automaton as `OmegaAutomaton` reads it.

    A state is `[scc, edges]`, an edge is `[guard, target, marks]`, and a guard is a list of cubes. An SCC has two pairs
    `[can be accepted, can be rejected]`: one for the runs that start in it, and one for the runs that stay in it.
    """
    if not (spot.is_deterministic(automaton) and spot.is_complete(automaton)):
        raise RuntimeError("its automaton is not deterministic")
    both = _sccs(spot, automaton), _sccs(spot, _complement(spot, automaton))
    propositions = {automaton.get_dict().varnum(ap): int(ap.ap_name()[1:]) for ap in automaton.ap()}
    numbers: dict[int, int] = {}
    guards: list[Any] = []
    states = []
    for state in range(automaton.num_states()):
        edges = []
        for edge in automaton.out(state):
            if numbers.setdefault(edge.cond.id(), len(guards)) == len(guards):
                guards.append(cubes_of(spot, edge.cond, propositions))
            edges.append([numbers[edge.cond.id()], edge.dst, sum(1 << mark for mark in edge.acc.sets())])
        states.append([both[0].scc_of(state), edges])
    sccs = []
    for state in map(both[0].one_state_of, range(both[0].scc_count())):
        starting = [side.is_useful_state(state) for side in both]
        sccs.append([starting, [side.is_accepting_scc(side.scc_of(state)) for side in both]])
    return {
        "initial": automaton.get_init_state_number(),
        "acceptance": _acceptance_to_json(automaton.get_acceptance()),
        "guards": guards,
        "states": states,
        "sccs": sccs,
    }


def main() -> None:
    import resource

    request = json.load(sys.stdin)
    sys.path[:] = request["path"]
    try:
        import spot

        spot.translate  # noqa: B018
    except (ImportError, AttributeError):
        sys.exit(NO_SPOT)
    for limit, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, request["bytes"])):
        # A lower cap is in place already, or the system has no such limit.
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    for nodes in request["formulas"]:
        signal.setitimer(signal.ITIMER_PROF, request["seconds"])
        translator = Translator(spot, has_diagrams=hasattr(spot, "obligation_to_mtdswa"))
        automaton = translator.automaton(translator.formula(nodes))
        automaton.purge_unreachable_states()
        print(json.dumps(_to_json(spot, automaton)), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
