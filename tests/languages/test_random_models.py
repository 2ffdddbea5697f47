"""Random models in the PRISM language, against a plain interpreter. A failure names the file that holds its model."""

from collections import Counter

import ltlcert
from ltlcert.expressions import bytecode
from ltlcert.logic.properties import model_source
from tests.languages.interpreter import FUNCTIONS, Prism, value
from tests.languages.random_models import compare, prism_model, prism_text, text


def written(folder, seed, model):
    (folder / f"{seed}.prism").write_text(prism_text(model))
    return folder / f"{seed}.prism"


def check_model(folder, seed):
    """Returns what the case covered. A feature counts only in a model that was built and has several states."""
    model, _ = prism_model(seed)
    covered = compare(written(folder, seed, model), Prism(model))
    if "20 states" not in covered:
        return covered
    system, tree = prism_text(model).partition("\nsystem ")[2].partition("endsystem")[0], repr(model)
    facts = {
        "copy": model.copies,
        "global": model.globals,
        "over 64 commands": sum(len(module.commands) for module in model.modules.values()) > 64,
        **{f"system with {symbol}": symbol in system for symbol in (" || ", "|||", "|[", "/", "<-")},
        **{symbol: f"('{symbol}', " in tree for symbol in (*FUNCTIONS, "?", "&", "|", "=>")},
    }
    return covered | {fact for fact, holds in facts.items() if holds}


def test_the_builder_agrees_with_the_interpreter(tmp_path):
    covered = Counter(fact for seed in range(150) for fact in check_model(tmp_path, seed))
    wanted = [
        *("chain", "mdp", "synchronisation", "copy", "global", "several starts", "deadlock", "merged choices"),
        *("zero branch", "equal successors", "over 64 bits", "over 64 commands"),
        *("refused: range", "refused: two writes", "refused: no start"),
        *(f"system with {symbol}" for symbol in (" || ", "|||", "|[", "/", "<-")),
        *({*FUNCTIONS, "?", "&", "|", "=>"} - {"abs", "sgn", "trc"}),
    ]
    assert [fact for fact in wanted if covered[fact] < 2] == []


def test_quotients_in_the_place_of_lookups_change_nothing(tmp_path, monkeypatch):
    quotients, found = bytecode.Bytecode.quotients, []

    def watched(code, terms):
        found.append(quotients(code, terms))
        return found[-1]

    monkeypatch.setattr(bytecode, "_FEW_VALUES", 0)
    monkeypatch.setattr(bytecode.Bytecode, "quotients", watched)
    for seed in range(150, 210):
        check_model(tmp_path, seed)
    counts = Counter(min(len(listed), 2) for listed in found if listed)
    assert counts[1] > 50 and counts[2] > 50


def test_the_printer_leaves_precedence_to_the_reader():
    assert text(("^", ("negative", 2), ("^", 3, 2))) == "-2 ^ 3 ^ 2"
    assert text(("-", ("-", 1, ("*", 2, 3)), ("-", 4, 5))) == "1 - 2 * 3 - (4 - 5)"
    assert text(("=>", ("!", ("=", "p", "q")), ("=>", "q", ("<=>", "p", "q")))) == "!p = q => q => p <=> q"


def random_property(make, start):
    """Its kind, and its text. `start` has the model's names in its first state."""

    def condition(at_start):
        if make.chance(0.2):
            return make.choice(("", "!")) + make.choice(('"one"', '"two"', '"deadlock"', '"init"'))
        # A property that the first state decides would test little.
        term = make.truth(make.randrange(2))
        return f"({text(term if value(term, start) == at_start else ('!', term))})"

    stay, goal, first, last = condition(True), condition(False), make.randrange(3), make.randrange(2, 5)
    binary, unary, optimum = make.choice("UUWR"), make.choice("FG"), make.choice(("min", "max"))
    bound = make.choice((f"<={first}", f"<={last}", f"<{last}", f"={first}"))
    paths = {
        "F": f"F {goal}",
        "G": f"G {stay}",
        "U": f"{stay} U {goal}",
        "W": f"{stay} W {goal}",
        "release": f"{goal} R {stay}",
        "deadline": make.choice((f"{unary}{bound} {goal}", f"{stay} {binary}{bound} {goal}")),
        "X": make.choice((f"X {goal}", f"X X {goal}")),
        "window": make.choice((f"{unary}[{first},{last}] {goal}", f"{stay} {binary}[{first},{last}] {goal}")),
        "late": f"{unary}>={first} {goal}",
        "nested": make.choice((f"{unary}<={first} ({stay} & (X {goal}))", f"(X {stay}) | !({unary}{bound} {goal})")),
    }
    texts = {kind: f"P{optimum}=? [ {path} ]" for kind, path in paths.items()}
    texts |= {"R": f'R{{"cost"}}{optimum}=? [ F {goal} ]', "T": f"T{optimum}=? [ F {goal} ]"}
    return make.choice(list(texts.items()))


def check_properties(folder, seed, sizes):
    """Returns the kinds of property for which the build stopped early. `sizes` gets the size of each build."""
    tree, make = prism_model(seed)
    path, given, covered = written(folder, seed, tree), {"K": tree.constants["K"]}, []
    try:
        whole = ltlcert.load_model(path, given)
    except ltlcert.InputError:
        # The test above checks which models are refused.
        return []
    if whole.state_count < 10:
        return []
    start = tree.constants | tree.formulas | whole.valuation(whole.states[whole.initial])
    files = [[random_property(make, start) for _ in range(count)] for count in (1, 1, 1, 1, 3)]
    if whole.labels["deadlock"].any():
        # A deadlock at the deadline shows only if the build looks one step further.
        files += [[("deadlock", f'Pmax=? [ F<={steps} "deadlock" ]')] for steps in (1, 2)]
    for properties in files:
        kinds, texts = zip(*properties, strict=True)
        (file := folder / f"{seed}.props").write_text(";\n".join(texts))
        early, late = ltlcert.check(file, model=path, constants=given), ltlcert.check(file, model=whole)
        for one, other, asked in zip(early.checks, late.checks, texts, strict=True):
            (found,), (expected,) = one.results, other.results
            assert expected.value is not None, (path, asked)
            assert (found.value, found.range) == (expected.value, expected.range), (path, asked, texts)
        if sizes.pop() < whole.state_count:
            covered += ["several"] if kinds[1:] else kinds
            covered += ["a value that is not 0 or 1"] * (expected.value not in (0, 1, float("inf")))
    return covered


def test_stopping_the_build_early_changes_no_value(tmp_path, monkeypatch):
    build, sizes = model_source.build, []

    def measured(*arguments, **options):
        built = build(*arguments, **options)
        sizes.append(built.model.state_count)
        return built

    monkeypatch.setattr(model_source, "build", measured)
    covered = Counter(kind for seed in range(80) for kind in check_properties(tmp_path, seed, sizes))
    wanted = ["F", "G", "U", "W", "release", "deadlock", "deadline", "X", "window", "nested", "R", "T"]
    wanted += ["several", "a value that is not 0 or 1"]
    assert [kind for kind in wanted if covered[kind] < 2] == []
