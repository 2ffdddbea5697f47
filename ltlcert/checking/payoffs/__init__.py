"""The optimal reward of a run that no goal ends: its sum, its reward at one step, or its long-run average."""
