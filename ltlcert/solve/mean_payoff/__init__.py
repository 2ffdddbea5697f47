"""The optimal long-run average reward, or gain, of each maximal end component. `gains.py` is the way in."""
