"""The pieces that are written out, against Spot's translation of the same pieces."""

from hypothesis import given
from hypothesis import strategies as st

import ltlcert
from ltlcert.automata.alphabet import Alphabet
from ltlcert.automata.counting.pieces import sequence_automaton
from ltlcert.automata.counting.spot import translate
from ltlcert.logic.goals.goal_file import parse_goal

MODEL = ltlcert.model_from_table({state: {"go": {"x": "1/3", "y": "1/3", "z": "1/3"}} for state in "xyz"})
STEPS = st.builds(
    "{} [{}]".format,
    st.sampled_from(["Now", "Next", "Eventually"]),
    st.sampled_from(["S = x", "S != x", "S = y", "S != z", "true", "false"]),
)
SEQUENCES = st.recursive(
    STEPS, lambda parts: st.lists(parts, min_size=2).map(", ".join).map("<{}>".format), max_leaves=6
)


def move(state, letter):
    if state is None:
        return False, None
    [found] = [(ends, to) for letters, ends, to in state.edges if letters >> letter & 1]
    return found


@given(SEQUENCES)
def test_a_piece_that_is_written_out_ends_just_where_spots_does(text):
    piece = parse_goal(text, MODEL)
    alphabet = Alphabet(MODEL, [piece])
    pairs = [(sequence_automaton(piece, alphabet), translate(piece, alphabet))]
    for pair in pairs:
        for letter in range(alphabet.size):
            (ours, spots), following = zip(*(move(state, letter) for state in pair), strict=True)
            assert ours == spots
            if following not in pairs:
                pairs.append(following)
