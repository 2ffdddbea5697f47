"""The goal language: its parser, name resolution, and goals as immutable trees."""

from ltlcert.goals.goal_file import parse_goal, read_goal_file

__all__ = ["parse_goal", "read_goal_file"]
