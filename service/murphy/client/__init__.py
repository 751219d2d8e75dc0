"""A client for Murphy's API. It loads none of the server."""

from murphy.client.client import Client
from murphy.client.errors import MurphyError, Problem, Unanswered

__all__ = ["Client", "MurphyError", "Problem", "Unanswered"]
