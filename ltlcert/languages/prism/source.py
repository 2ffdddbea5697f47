"""Parse a model in the PRISM language, and lower it to a program."""

import itertools
from collections.abc import Collection, Iterator, Mapping

from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.typography import with_plain_typography
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.parsing import Unexpected, parse
from ltlcert.expressions.reading import TermReader
from ltlcert.expressions.scope import Declaration, Scope, declared
from ltlcert.expressions.syntax import SourceText, Syntax
from ltlcert.expressions.tree import TRUE, ZERO, Constant, Term
from ltlcert.expressions.typed import apply, total
from ltlcert.languages.prism.composition import composed
from ltlcert.languages.prism.mistakes import model_mistake
from ltlcert.languages.prism.modules import Module, VariableText, modules_of, variable_text
from ltlcert.languages.program import Placed, Program, Synchronisation
from ltlcert.languages.source import Source, unsupported_type
from ltlcert.model.names import DEADLOCK, INITIAL

_CHAINS = ("dtmc", "probabilistic")
_TYPES = (*_CHAINS, "mdp", "nondeterministic", "lts")
_READER = TermReader()


class PrismSource(Source):
    has_ordered_rewards = True

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        try:
            self._syntax = parse("prism", SourceText(file, with_plain_typography(text)))
        except Unexpected as error:
            raise model_mistake(error.fault) from None
        kind = self._only("MODEL_TYPE", "model type")
        if kind and kind.text not in _TYPES:
            raise unsupported_type("ctmc" if kind.text == "stochastic" else kind.text, kind.place)
        self._is_chain = kind is not None and kind.text in _CHAINS
        self._globals = list(map(variable_text, self._all("variable")))
        self._modules = modules_of(self._all("module", "copy"), file)
        self._declarations = declared(self._declared())
        self.constants = {name: item for name, item in self._declarations.items() if item.kind == "constant"}
        self._structures = self._reward_structures()
        self.rewards = list(self._structures)

    def _all(self, *kinds: str) -> list[Syntax]:
        return [part for part in self._syntax.parts if part.kind in kinds]

    def _only(self, kind: str, what: str) -> Syntax | None:
        first, second, *_ = *self._all(kind), None, None
        if second:
            raise InputError(f"a model has one {what}, and this is a second", second.place)
        return first

    def _variables(self) -> list[VariableText]:
        return [*self._globals, *(variable for module in self._modules for variable in module.variables)]

    def _declared(self) -> Iterator[tuple[str, Declaration]]:
        for statement in self._all("constant", "formula", "label"):
            key, declaration = _READER.declaration(statement)
            if key in (f'"{INITIAL}"', f'"{DEADLOCK}"'):
                raise InputError(f"the label {key} is built in, and cannot be defined", declaration.origin.place)
            yield key, declaration._replace(type=declaration.type or "int")
        for variable in self._variables():
            yield variable.term.name, Declaration("variable", variable.origin, variable.term)

    def _reward_structures(self) -> dict[str, Syntax]:
        """The first structure that has no name is "", and a later one `reward_2` or so."""
        structures: dict[str, Syntax] = {}
        for number, structure in enumerate(self._all("rewards"), 1):
            title = structure.part("TITLE")
            name = (title.text[1:-1] if title else "") or (f"reward_{number}" if "" in structures else "")
            if structures.setdefault(name, structure) is not structure:
                raise InputError(f'the reward "{name}" is defined twice', structure.parts[bool(title)].place)
        return structures

    def program(self, given: Mapping[str, Constant], rewards: Collection[str]) -> Program:
        scope = Scope(self._declarations, given, Notes())
        for kind in ("constant", "formula", "label"):
            scope.values(kind)
        block = self._only("initial", "init … endinit")
        if block and (started := next((variable for variable in self._variables() if variable.start), None)):
            message = f"{started.term.name} has an initial value, and the model also has init … endinit"
            raise InputError(message, started.origin.place, "keep one of the two")
        variables = [variable.lowered(scope, has_block=bool(block)) for variable in self._globals]
        for module in self._modules:
            variables += module.lowered_variables(scope, has_block=bool(block))
        shared = {variable.term for variable in self._globals}
        commands = {module.name: module.lowered_commands(scope, shared) for module in self._modules}
        synchronisations, actions = composed(commands, self._all("system"))
        earnings = {name: _earnings(structure, scope, actions) for name, structure in self._structures.items()}
        earnings = {name: earnings[name] for name in earnings if name in rewards}
        initial = Placed(TRUE, Place(self.file))
        if block:
            initial = Placed(scope.typed(_READER.term(block.parts[1]), "bool", block), block)
        return Program(
            self.file,
            self._is_chain,
            variables,
            initial,
            [_earning(synchronisation, earnings) for synchronisation in synchronisations],
            {
                name: Placed(earned.get(None, ZERO), self._structures[name].parts[0])
                for name, earned in earnings.items()
            },
            scope,
        )


def _earnings(structure: Syntax, scope: Scope, actions: Collection[str]) -> dict[str | None, Term]:
    """What a structure gives to each action, and under None to a state."""
    items: dict[str | None, list[Term]] = {}
    for item in itertools.dropwhile(lambda part: part.kind != "item", structure.parts):
        *named, guard, amount = item.parts
        action = Module.action_of(named[0]) if named else None
        if action and action not in actions:
            raise InputError(f'unknown action "{action}"', named[0].parts[1].place, nearest(action, actions))
        test, earned = (
            scope.typed(_READER.term(guard), "bool", guard),
            scope.typed(_READER.term(amount), "real", amount),
        )
        items.setdefault(action, []).append(apply("?", test, earned, ZERO))
    return {action: total(terms) for action, terms in items.items()}


def _earning(synchronisation: Synchronisation, earnings: Mapping[str, Mapping[str | None, Term]]) -> Synchronisation:
    """A choice has one command of the first part, so those earn the rewards of its action."""
    action, (first, *others) = synchronisation
    rewards = {name: earned[action] for name, earned in earnings.items() if action in earned}
    return Synchronisation(action, [[command._replace(rewards=rewards) for command in first], *others])
